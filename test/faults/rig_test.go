package faults

import (
	"testing"

	"github.com/stagecrew/stagecrew/internal/testenv"
	"github.com/stagecrew/stagecrew/sdk"
	"github.com/stagecrew/stagecrew/test/faults/internal/rig"
)

func TestEtcdLeaderCutOff(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Options{})
	etcd := c.EtcdClient()
	old, _ := c.Leader(etcd)
	old.Partition()
	testenv.Eventually(t, "another leader", func() bool { leader, _ := c.Leader(etcd); return leader != old })
	_, err := c.SDK().Create(t.Context(), rig.Runner(t), sdk.SessionConfig{Name: "match"})
	rig.Check(t, err)
}
