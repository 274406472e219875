package control

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/stagecrew/stagecrew/bench/internal/harness"
	sessionv1 "github.com/stagecrew/stagecrew/gen/stagecrew/session/v1"
)

// Fleet holds many sessions on one replica, each with a connection of its own, and then times a switch that many watch.
var Fleet = harness.Workload{
	Name:    "fleet",
	Summary: "10,000 sessions with heartbeats and a watcher each, then a switch watched by 1,000 members",
	Targets: []harness.Target{harness.AtMost("sessions_lost", 0), harness.AtMost("rss_mib", 1024), harness.AtMost("switch_p99_vs_floor", 2)},
	Servers: map[string]harness.Server{"etcd": serveEtcd, "floor": serveFloor},
	Run:     runFleet,
}

const (
	fleetSize = 10_000
	// lease is the default one. A session that the service fails is lost within it.
	lease = 10 * time.Second
)

type fleet struct {
	*cluster
	running    sync.WaitGroup
	heartbeats atomic.Int64
	// lost counts the sessions whose heartbeat was refused, or whose watch broke or told of an orphaning.
	lost atomic.Int64
}

func runFleet(ctx context.Context, r *harness.Round) error {
	c, err := startCluster(ctx, r, harness.LoadCore)
	if err != nil {
		return err
	}
	defer c.close()
	f := &fleet{cluster: c}
	defer f.running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	starting, failed := errgroup.WithContext(ctx)
	starting.SetLimit(callers)
	for n := 0; n < fleetSize && failed.Err() == nil; n++ {
		starting.Go(func() error { return f.start(ctx, n) })
	}
	if err := starting.Wait(); err != nil {
		return c.session.Explain(err)
	}
	started := time.Now()
	r.Logf("%d sessions are running", fleetSize)
	var marks []int64
	usage, err := r.Measure(ctx, c.session, func() { marks = append(marks, f.heartbeats.Load()) }, c.etcd)
	if err != nil {
		return err
	}
	rate := float64(marks[1]-marks[0]) / usage.Elapsed.Seconds()
	r.Record("heartbeats_per_second", rate)
	r.Record("cpu_percent", 100*usage.CPU)
	r.Check("heartbeats_kept_up", rate > 0.9*3*fleetSize/lease.Seconds())

	if err := timeSwitches(ctx, r, c); err != nil {
		return err
	}
	select {
	case <-time.After(time.Until(started.Add(lease + time.Second))):
	case <-ctx.Done():
	}
	if usage, err = r.Measure(ctx, c.session, nil); err != nil {
		return err
	}
	r.Record("rss_mib", usage.PeakRSSMiB)
	r.Record("sessions_lost", float64(f.lost.Load()))
	return nil
}

// start creates a session, and keeps and watches it until ctx ends.
func (f *fleet) start(ctx context.Context, n int) error {
	client, err := f.client()
	if err != nil {
		return err
	}
	name := fmt.Sprint("match-", n)
	created, err := client.CreateSession(ctx, &sessionv1.CreateSessionRequest{Session: name, Install: fleetInstall})
	if err != nil {
		return err
	}
	epoch := created.Session.Authority.Epoch
	lose := sync.OnceFunc(func() {
		if ctx.Err() == nil {
			f.lost.Add(1)
		}
	})
	f.running.Go(func() {
		for ticker := time.NewTicker(lease / 3); ctx.Err() == nil; f.heartbeats.Add(1) {
			select {
			case <-ticker.C:
			case <-ctx.Done():
			}
			// As in the SDK, passing trouble waits for the next beat.
			if _, err := client.Heartbeat(ctx, &sessionv1.HeartbeatRequest{Session: name, Epoch: epoch}); err != nil && status.Code(err) != codes.Unavailable {
				lose()
			}
		}
	})
	_, reportErr := client.ReportDecision(ctx, &sessionv1.ReportDecisionRequest{Session: name, Epoch: epoch, Revision: 1, Phase: sessionv1.Phase_PHASE_READY})
	watch, err := client.WatchSession(ctx, &sessionv1.WatchSessionRequest{Session: name})
	if err = errors.Join(reportErr, err); err != nil {
		return err
	}
	f.running.Go(func() {
		defer lose()
		for {
			if e, err := watch.Recv(); err != nil || e.Session.GetAuthority().GetOrphaned() {
				return
			}
		}
	})
	return nil
}

var fleetInstall = newInstall(current)
