// Package coalesce lets concurrent callers share one read without ever getting a stale answer.
//
// A caller joins only a read that has not started yet, which is where this differs from singleflight:
// the answer is always at least as new as the call.
package coalesce

import (
	"context"
	"sync"
	"time"
)

// Reader runs one read at a time, for all who asked while the last one ran.
type Reader[T any] struct {
	read    func(context.Context) (T, error)
	timeout time.Duration

	mu      sync.Mutex
	next    *Round[T]
	running bool
}

// NewReader gives a Reader whose reads each end within the timeout.
func NewReader[T any](timeout time.Duration, read func(context.Context) (T, error)) *Reader[T] {
	return &Reader[T]{read: read, timeout: timeout}
}

// Round is one read.
type Round[T any] struct {
	done  chan struct{}
	value T
	err   error
}

// Ask gives a read that starts after the call, without waiting for it.
func (r *Reader[T]) Ask() *Round[T] {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.next == nil {
		r.next = &Round[T]{done: make(chan struct{})}
	}
	if !r.running {
		r.running = true
		go r.run()
	}
	return r.next
}

// Wait gives the read's answer.
func (r *Round[T]) Wait(ctx context.Context) (T, error) {
	select {
	case <-r.done:
		return r.value, r.err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}

func (r *Reader[T]) run() {
	for {
		r.mu.Lock()
		round := r.next
		r.next, r.running = nil, round != nil
		r.mu.Unlock()
		if round == nil {
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), r.timeout)
		round.value, round.err = r.read(ctx)
		cancel()
		close(round.done)
	}
}
