package sdk

import (
	"context"
	"sync"
)

// signal wakes everyone who waits for a change to what a mutex guards. The same mutex guards it.
type signal struct {
	waiting chan struct{}
}

// next returns a channel that the next fire closes.
func (s *signal) next() <-chan struct{} {
	if s.waiting == nil {
		s.waiting = make(chan struct{})
	}
	return s.waiting
}

func (s *signal) fire() {
	if s.waiting != nil {
		close(s.waiting)
		s.waiting = nil
	}
}

// awaitCondition blocks until the condition, which is called with mu held, is true.
func awaitCondition(ctx context.Context, mu *sync.Mutex, changed *signal, condition func() bool) error {
	for {
		mu.Lock()
		if condition() {
			mu.Unlock()
			return nil
		}
		next := changed.next()
		mu.Unlock()
		select {
		case <-next:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
