package faults

import (
	"testing"
	"time"

	"github.com/stagecrew/stagecrew/internal/testenv"
	"github.com/stagecrew/stagecrew/sdk"
	"github.com/stagecrew/stagecrew/test/faults/internal/rig"
)

// These nodes lose what they depend on but still take connections, so no keepalive ever steers a caller away.
// Neither fault is healed: the rest of the cluster has to do without them.

func TestEtcdMemberCutOffFromItsPeers(t *testing.T) {
	t.Parallel()
	const relayTimeout = "--relay-timeout=6s"
	c := rig.NewCluster(t, rig.Options{Flags: map[rig.Kind][]string{rig.Session: {relayTimeout}}})
	m := c.Play(sdk.SessionConfig{Name: "match", Lease: 5 * time.Second}, 2)
	c.Etcd[rig.Random(t).IntN(len(c.Etcd))].Peers.Partition()

	switchTo(t, m, "Experience.Salvage")
	// A relay is given up only by a replica that has been in touch with etcd for long enough.
	lost := c.Node(m.Relay().GetName())
	lost.Pause()
	testenv.Eventually(t, "the session to move", func() bool { return m.Relay().GetName() != lost.Name })
	convergeAll(t, []*rig.Match{m})
}

func TestSessionReplicaCutOffFromEtcd(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Options{})
	lonely, other := c.Sessions[0], c.Sessions[1]
	other.Kill() // so that every watch, and both relays, begin on one replica
	m := c.Play(sdk.SessionConfig{Name: "match"}, 2)
	awaitExperience(t, m, "Experience.Menu")
	rig.Start(other)
	each(lonely.Uplinks[rig.Etcd], (*rig.Proxy).Partition)

	switchTo(t, m, "Experience.Salvage")
	convergeAll(t, []*rig.Match{m})
}
