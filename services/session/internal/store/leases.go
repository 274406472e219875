package store

import (
	"context"
	"errors"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/stagecrew/stagecrew/internal/etcdkv"
	"github.com/stagecrew/stagecrew/services/session/internal/mirror"
)

const (
	// renewalStreams is how many renewals can be under way: etcd answers those on one stream one after another.
	renewalStreams = 8
	// renewalTimeout is short, so that a stream to a hung member of etcd costs a lease only part of its life.
	renewalTimeout = 2 * time.Second
)

// Grant makes a lease. One that is never used runs out by itself.
func (s *Store) Grant(ctx context.Context, life time.Duration) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, mirror.Timeout)
	defer cancel()
	lease, err := s.etcd.Grant(ctx, int64(life/time.Second))
	if err != nil {
		return 0, etcdkv.Error(err)
	}
	return int64(lease.ID), nil
}

// Revoke ends a lease, if it hasn't ended.
func (s *Store) Revoke(ctx context.Context, lease int64) error {
	ctx, cancel := context.WithTimeout(ctx, mirror.Timeout)
	defer cancel()
	if _, err := s.etcd.Revoke(ctx, clientv3.LeaseID(lease)); !errors.Is(err, rpctypes.ErrLeaseNotFound) {
		return etcdkv.Error(err)
	}
	return nil
}

type renewal struct {
	lease int64
	reply chan renewed
}

type renewed struct {
	alive bool
	err   error
}

// Renew renews a lease, and reports whether it was still alive.
func (s *Store) Renew(ctx context.Context, lease int64) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, mirror.Timeout)
	defer cancel()
	r := renewal{lease: lease, reply: make(chan renewed, 1)}
	select {
	case s.renewals <- r:
	case <-s.stopped:
		return false, errStopped
	case <-ctx.Done():
		return false, etcdkv.Error(ctx.Err())
	}
	result := <-r.reply
	return result.alive, result.err
}

func (s *Store) renewLeases(ctx context.Context) {
	for {
		select {
		case r := <-s.renewals:
			for unanswered := &r; unanswered != nil; {
				unanswered = s.renewOnOneStream(ctx, *unanswered)
			}
		case <-ctx.Done():
			return
		}
	}
}

// renewOnOneStream serves r and those that follow, until one fails. The etcd client would open a stream for
// each, which costs more than all the rest of a heartbeat. A stream may break while it is idle, so a renewal
// that fails on a used one is given back, for a fresh one.
func (s *Store) renewOnOneStream(ctx context.Context, r renewal) (unanswered *renewal) {
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	watchdog := time.AfterFunc(renewalTimeout, cancel)
	defer watchdog.Stop()
	stream, err := etcdserverpb.NewLeaseClient(s.etcd.ActiveConnection()).LeaseKeepAlive(ctx)
	for err == nil {
		var reply *etcdserverpb.LeaseKeepAliveResponse
		if err = stream.Send(&etcdserverpb.LeaseKeepAliveRequest{ID: r.lease}); err != nil {
			break
		}
		if reply, err = stream.Recv(); err != nil {
			break
		}
		watchdog.Stop()
		r.reply <- renewed{alive: reply.TTL > 0}
		select {
		case r = <-s.renewals:
			unanswered = &r
			watchdog.Reset(renewalTimeout)
		case <-ctx.Done():
			return nil
		}
	}
	if unanswered == nil {
		r.reply <- renewed{err: etcdkv.Unavailable.New("etcd did not renew the lease: send the heartbeat again")}
	}
	return unanswered
}
