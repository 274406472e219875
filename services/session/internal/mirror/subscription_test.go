package mirror

import (
	"testing"

	"github.com/hashicorp/go-hclog"
	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/stagecrew/stagecrew/internal/etcdembed/etcdtest"
	"github.com/stagecrew/stagecrew/internal/testenv"
	"github.com/stagecrew/stagecrew/services/session/internal/layout"
	"github.com/stagecrew/stagecrew/services/session/internal/metrics"
	"github.com/stagecrew/stagecrew/services/session/internal/state"
)

var key = state.Key{Game: "game", Name: "match"}

func load(t *testing.T, etcd *clientv3.Client) *Mirror {
	m, err := Load(t.Context(), etcd, hclog.NewNullLogger(), metrics.New(nil))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// change feeds the mirror transactions that etcd has not made.
func change(m *Mirror, times int) {
	for range times {
		put := func(key string) *clientv3.Event {
			return &clientv3.Event{Kv: &mvccpb.KeyValue{Key: []byte(key), ModRevision: m.revision + 1}}
		}
		m.apply([]*clientv3.Event{put(layout.HeadKey(key)), put(layout.Clock)})
	}
}

func TestFallingBehindGivesASnapshotAndHarmsNoOther(t *testing.T) {
	m := load(t, etcdtest.Client(t))
	slow, quick := m.Subscribe(key, m.revision), m.Subscribe(key, m.revision)
	for range sessionQueue + 1 {
		change(m, 1)
		if update := quick.Take(); len(update.Changes) != 1 {
			t.Fatalf("the quick subscriber got %+v", update)
		}
	}
	if update := slow.Take(); !update.IsSnapshot || update.Sessions[0].Revision != m.revision {
		t.Fatalf("the slow subscriber got %+v", update)
	}
	change(m, sessionQueue)
	if update := slow.Take(); update.IsSnapshot || len(update.Changes) != sessionQueue {
		t.Fatalf("after its snapshot it got %d changes", len(update.Changes))
	}
}

func TestResumingReachesExactlyAsFarBackAsTheHistory(t *testing.T) {
	m := load(t, etcdtest.Client(t))
	change(m, historyWeight+10)
	if update := m.Subscribe(key, m.revision-historyWeight).Take(); len(update.Changes) != historyWeight {
		t.Errorf("got %d changes, want %d", len(update.Changes), historyWeight)
	}
	if !m.Subscribe(key, m.revision-historyWeight-1).Take().IsSnapshot {
		t.Error("a subscriber who missed a forgotten change got no snapshot")
	}
}

func TestWhatARestoreHasUndoneIsNotServed(t *testing.T) {
	m := load(t, etcdtest.Client(t))
	change(m, 5)
	if _, err := m.Sync(t.Context()); err == nil {
		t.Fatal("a mirror that is ahead of etcd passed for current")
	}
	go m.Run(t.Context())
	testenv.Eventually(t, "a reload", func() bool {
		_, err := m.Sync(t.Context())
		return err == nil
	})
	if m.Session(key).Live() {
		t.Error("the session is still there")
	}
}
