package world

import (
	"cmp"
	"math"
	"time"
)

const (
	// burst is how much unspent budget a viewer may save up, in seconds.
	burst = 0.25
	// budgetPause is the least that a spent budget waits when no batch comes, so that frames are not tiny.
	budgetPause = 50 * time.Millisecond
	// headStart is the wait that a candidate is credited with from the start, so that distance counts at once.
	headStart = 100 * time.Millisecond
)

// budget is a bucket of bytes. It pays for entries and updates. What is never held back is not charged
// either, or it could starve the rest. The last change of a frame may overdraw it.
type budget struct {
	// asked is the client's own limit, and rate the one in force. Either is 0 for none.
	asked, rate uint32
	balance     float64
	filledAt    time.Duration
	// short says that the last frame left candidates behind.
	short bool
}

func (b *budget) refill(granted uint32, now time.Duration) {
	rate := cmp.Or(min(b.asked, granted), b.asked, granted)
	if b.rate == 0 {
		b.balance = infinity
	}
	b.balance = min(b.balance+float64(b.rate)*(now-b.filledAt).Seconds(), float64(rate)*burst)
	b.rate, b.filledAt = rate, now
}

// ample says whether so many moves are unlikely to need a choice between them.
func (b *budget) ample(moves int) bool {
	return b.rate == 0 || !b.short && b.balance >= float64(moves*largestMove/2)
}

func (b *budget) covers(spent int) bool { return b.rate == 0 || b.balance > float64(spent) }

func (b *budget) spend(spent int) {
	if spent > 0 {
		b.balance -= float64(spent + frameOverhead)
	}
}

// candidate is an entry or an update that competes for a place in the frame.
type candidate struct {
	pair  *pair
	entry bool
}

// propose scores a candidate. With no budget the nearest goes first. Under one, the score also grows without
// bound as it waits, and distance counts by its logarithm, so that even a planet gets its turn.
func (v *Viewer) propose(p *pair, since time.Duration, entry bool) {
	distance2 := min(p.distance2(), square(largestReach))
	score := -distance2
	if v.budget.rate > 0 || !entry {
		score = p.object.typ.priority * float64(v.world.now-since+headStart) / square(roughLog2(4+distance2))
	}
	v.world.frame.candidates = append(v.world.frame.candidates, scored[candidate]{candidate{p, entry}, score})
}

// roughLog2 reads a float's bits as a number, which is exact at powers of two and a straight line between them.
func roughLog2(x float64) float64 { return float64(int64(math.Float64bits(x)))/(1<<52) - 1023 }

// sendCandidates sends the best candidates that the frame and the budget have room for, and returns their size.
func (v *Viewer) sendCandidates(spent int) int {
	w := v.world
	for _, item := range v.backlog {
		if item.pair.lacks() {
			v.propose(item.pair, item.since, true)
		}
	}
	heap, writer := w.frame.candidates, &w.frame.writer
	// A large backlog gets larger chunks, as each chunk ranks it again.
	start, room := writer.Len(), max(snapshotChunk, 16*len(heap))
	heap.order()
	for len(heap) > 0 && v.budget.covers(spent+writer.Len()-start) && writer.Len()-start < room && !v.full() {
		if c := heap.pop(); c.entry {
			v.reveal(c.pair)
		} else {
			t := &v.trackers[c.pair.at]
			channels, move, held := v.owed(t)
			v.update(t, channels, move, held)
		}
	}
	size := writer.Len() - start
	w.frame.candidates, v.budget.short = heap[:0], len(heap) > 0
	switch debt := float64(spent+size+frameOverhead) - v.budget.balance; {
	case len(heap) == 0:
	case v.budget.covers(spent + size):
		v.next = w.now
	default:
		v.next = min(v.next, w.now+max(budgetPause, time.Duration((debt+1)/float64(v.budget.rate)*float64(time.Second))))
	}
	return size
}
