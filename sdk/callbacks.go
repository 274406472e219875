package sdk

import (
	"context"
	"sync"
)

// maxQueuedCallbacks is how far a game's callbacks may fall behind before the watch pauses.
// Nothing is dropped here: the session service resumes a slow watch with a snapshot.
const maxQueuedCallbacks = 1024

// callbackQueue runs a game's callbacks one at a time and in order, on a goroutine that lasts
// only while there are some. Nothing waits for that goroutine, so a callback may call anything.
type callbackQueue struct {
	mu      sync.Mutex
	queue   []func()
	running bool
	emptied signal
}

// post queues a call of each listener with the value.
func post[T any](q *callbackQueue, value T, listeners ...func(T)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, listener := range listeners {
		q.queue = append(q.queue, func() { listener(value) })
	}
	if len(q.queue) > 0 && !q.running {
		q.running = true
		go q.run()
	}
}

func (q *callbackQueue) run() {
	for {
		q.mu.Lock()
		batch := q.queue
		q.queue, q.running = nil, len(batch) > 0
		q.emptied.fire()
		q.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		for _, callback := range batch {
			callback()
		}
	}
}

// waitForRoom blocks while the queue is full.
func (q *callbackQueue) waitForRoom(ctx context.Context) {
	_ = awaitCondition(ctx, &q.mu, &q.emptied, func() bool { return len(q.queue) < maxQueuedCallbacks }) // the caller watches ctx too
}
