package session_test

import (
	"context"
	"sync"
	"sync/atomic"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// faults stands between a replica and a real etcd.
type faults struct {
	clientv3.KV
	clientv3.Watcher
	// down fails every read and write.
	down atomic.Bool
	// refuseWrites fails every transaction.
	refuseWrites atomic.Bool
	// loseReplies is how many of the next transactions take effect and then seem to time out.
	loseReplies atomic.Int32
	// commits counts the transactions that etcd has answered or refused.
	commits atomic.Int32
	// lag holds back the watch while it is locked.
	lag sync.Mutex
	// sever ends the watch in place of its next reply, and the replica's next watch waits for lag.
	sever atomic.Bool
}

func injectFaults(client *clientv3.Client) *faults {
	f := &faults{KV: client.KV, Watcher: client.Watcher}
	client.KV, client.Watcher = f, f
	return f
}

func (f *faults) Get(ctx context.Context, key string, opts ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	if f.down.Load() {
		return nil, context.DeadlineExceeded
	}
	return f.KV.Get(ctx, key, opts...)
}

func (f *faults) Txn(ctx context.Context) clientv3.Txn { return faultyTxn{f.KV.Txn(ctx), f} }

type faultyTxn struct {
	clientv3.Txn
	faults *faults
}

func (t faultyTxn) Then(ops ...clientv3.Op) clientv3.Txn {
	return faultyTxn{t.Txn.Then(ops...), t.faults}
}

func (t faultyTxn) Commit() (*clientv3.TxnResponse, error) {
	if t.faults.down.Load() || t.faults.refuseWrites.Load() {
		return nil, context.DeadlineExceeded
	}
	reply, err := t.Txn.Commit()
	t.faults.commits.Add(1)
	if n := t.faults.loseReplies.Load(); n > 0 && t.faults.loseReplies.CompareAndSwap(n, n-1) {
		return nil, context.DeadlineExceeded
	}
	return reply, err
}

func (f *faults) Watch(ctx context.Context, key string, opts ...clientv3.OpOption) clientv3.WatchChan {
	f.waitOutLag()
	replies, held := f.Watcher.Watch(ctx, key, opts...), make(chan clientv3.WatchResponse)
	go func() {
		defer close(held)
		for reply := range replies {
			if f.sever.Swap(false) {
				return
			}
			f.waitOutLag()
			select {
			case held <- reply:
			case <-ctx.Done():
			}
		}
	}()
	return held
}

func (f *faults) waitOutLag() {
	f.lag.Lock()
	defer f.lag.Unlock()
}
