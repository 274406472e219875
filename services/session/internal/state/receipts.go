package state

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	storev1 "github.com/stagecrew/stagecrew/internal/gen/stagecrew/sessionstore/v1"
)

// A session remembers a request for receiptLife, unless receiptsPerPage × maxReceiptPages others follow sooner.
const (
	receiptsPerPage = 32
	maxReceiptPages = 256
	receiptLife     = time.Hour
)

// Receipt identifies a request, so that a repeat of it applies nothing. The zero Receipt matches none.
type Receipt uint64

// NewReceipt identifies a request by its id, within a scope such as its method and caller.
func NewReceipt(id string, scope ...string) Receipt {
	if id == "" {
		return 0
	}
	sum := sha256.Sum256([]byte(strings.Join(scope, "\x00") + "\x00" + id))
	return Receipt(binary.BigEndian.Uint64(sum[:]) | 1)
}

// Applied gives the result recorded with a request, if the request was applied. Of several, it gives the highest.
func (s *Session) Applied(r Receipt) (result int64, ok bool) {
	if r == 0 {
		return 0, false
	}
	search := func(page *storev1.Receipts) {
		for i, key := range page.GetKeys() {
			if key == uint64(r) {
				result, ok = max(result, page.Results[i]), true
			}
		}
	}
	search(s.Head.GetReceipts())
	for _, page := range s.Receipts.rows {
		search(page)
	}
	return result, ok
}

func (d *Draft) record(r Receipt, result int64) {
	if r == 0 {
		return
	}
	head := d.head()
	head.Receipts = &storev1.Receipts{
		Keys:     append(slices.Clip(head.Receipts.GetKeys()), uint64(r)),
		Results:  append(slices.Clip(head.Receipts.GetResults()), result),
		LastKick: head.Receipts.GetLastKick(),
	}
	if len(head.Receipts.Keys) < receiptsPerPage {
		return
	}
	head.ReceiptPages++
	head.Receipts.FillTime = d.timestamp()
	d.Receipts.Set(head.ReceiptPages, head.Receipts)
	head.Receipts = nil
	for n, page := range d.Receipts.All() {
		life := receiptLife
		if page.LastKick != 0 {
			life = MaxInvitationLife
		}
		if n <= head.ReceiptPages-maxReceiptPages || d.Now.Sub(page.FillTime.AsTime()) > life {
			head.ForgottenKick = max(head.ForgottenKick, page.LastKick)
			d.Receipts.Set(n, nil)
		}
	}
}
