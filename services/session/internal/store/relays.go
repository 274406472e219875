package store

import (
	"context"
	"errors"

	storev1 "github.com/stagecrew/stagecrew/internal/gen/stagecrew/sessionstore/v1"
	"github.com/stagecrew/stagecrew/services/session/internal/layout"
)

// AnyRevision lets PutRelay replace whatever record there is.
const AnyRevision = -1

// PutRelay replaces a relay's record, or deletes it for nil, if it has the revision given. It gives the new
// revision, or 0 if another write came first.
func (s *Store) PutRelay(ctx context.Context, name string, record *storev1.Relay, revision int64) (int64, error) {
	w := &write{}
	if revision != AnyRevision {
		w.require(layout.RelayKey(name), revision)
	}
	w.put(layout.RelayKey(name), record)
	revision, err := s.commit(ctx, w)
	if errors.Is(err, errConflict) {
		return 0, nil
	}
	return revision, err
}
