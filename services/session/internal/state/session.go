// Package state holds the rules of a session: who may write, what a decision does, who has a seat.
//
// It does no I/O and reads no clock. A [Session] never changes; a transition is a method of a [Draft] of
// the next one. A transition that returns an error has changed nothing, so several can share one draft.
package state

import (
	"iter"
	"maps"
	"slices"

	contentv1 "github.com/stagecrew/stagecrew/gen/stagecrew/content/v1"
	sessionv1 "github.com/stagecrew/stagecrew/gen/stagecrew/session/v1"
	storev1 "github.com/stagecrew/stagecrew/internal/gen/stagecrew/sessionstore/v1"
)

// Key names a session.
type Key struct {
	Game, Name string
}

func (k Key) String() string { return k.Game + "/" + k.Name }

// Session is one version of a session. Neither it nor any message in it may be modified.
type Session struct {
	Key
	// Revision is the store revision that wrote this version; 0 when there is no head.
	Revision int64
	// Head is nil when the store holds nothing under the key.
	Head *storev1.Head
	// Leased says that the authority's lease is alive. It is the one thing that changes without a new revision.
	Leased bool

	Members Table[string, *storev1.Member]
	// Verdicts holds, by digest, the whole verdict on each install that a member has and that doesn't match.
	Verdicts   Table[string, *contentv1.Verdict]
	Mismatches Table[int64, *sessionv1.Mismatch]
	Receipts   Table[int64, *storev1.Receipts]
}

// Live reports whether the session exists and has not ended.
func (s *Session) Live() bool { return s.Head != nil && s.Head.Ending == nil }

// Check refuses a session that is not live or, when uid is given, that is a later one of the same name.
func (s *Session) Check(uid string) error {
	switch {
	case s.Head.GetEnding() != nil:
		return ErrNotFound.New("session %s has ended: %s", s.Key, s.Head.Ending.Reason)
	case s.Head == nil:
		return ErrNotFound.New("there is no session %s", s.Key)
	case uid != "" && uid != s.UID():
		return ErrNotFound.New("the session %s that this ticket was for has ended", s.Key)
	}
	return nil
}

// UID tells the session apart from earlier ones of the same name.
func (s *Session) UID() string { return s.Head.GetSettings().GetUid() }

// Orphaned reports whether the session can be claimed.
func (s *Session) Orphaned() bool { return s.Head.GetAuthority().GetOrphanTime() != nil }

// RelayName names the relay that carries a live session, if any does.
func (s *Session) RelayName() string { return s.Head.GetPlacement().GetRelay().GetName() }

// Blocked reports whether a member cannot play the current decision.
func (s *Session) Blocked(m *storev1.Member) bool {
	v := s.Verdicts.Get(m.Install)
	return v != nil && !v.CanPlay
}

// MemberInstalls gives the digests of the installs that members have.
func (s *Session) MemberInstalls() map[string]bool {
	digests := map[string]bool{}
	for _, m := range s.Members.All() {
		digests[m.Install] = true
	}
	return digests
}

// Table holds one kind of a session's records. Versions of a session share it until one changes a row.
type Table[K comparable, V comparable] struct {
	rows map[K]V
	// changed has the keys that this version put or deleted. While it is nil, rows is shared.
	changed map[K]struct{}
}

// Get gives a row, or the zero value.
func (t *Table[K, V]) Get(k K) V { return t.rows[k] }

// Len counts the rows.
func (t *Table[K, V]) Len() int { return len(t.rows) }

// All gives the rows in no order.
func (t *Table[K, V]) All() iter.Seq2[K, V] { return maps.All(t.rows) }

// Keys gives the keys in no order.
func (t *Table[K, V]) Keys() iter.Seq[K] { return maps.Keys(t.rows) }

// Changed gives the keys that this version put or deleted.
func (t *Table[K, V]) Changed() []K {
	if t.changed == nil {
		return nil
	}
	return slices.Collect(maps.Keys(t.changed))
}

// Set puts a row in a draft's table, or deletes it when v is the zero value.
func (t *Table[K, V]) Set(k K, v V) {
	if t.changed == nil {
		t.changed = map[K]struct{}{}
		if t.rows = maps.Clone(t.rows); t.rows == nil {
			t.rows = map[K]V{}
		}
	}
	t.changed[k] = struct{}{}
	var none V
	if v == none {
		delete(t.rows, k)
	} else {
		t.rows[k] = v
	}
}
