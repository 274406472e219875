package hub

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/stagecrew/stagecrew/internal/apierror"
)

// The first message holds little more than a ticket.
const maxOpeningBytes = 16 << 10

// Stream is a transport's side of one stream. One goroutine receives while another sends, and both
// calls must return once the hub's handler has.
type Stream interface {
	// Receive gives the next message, marshalled, until the next call. It gives io.EOF if the peer will
	// send no more but still listens.
	Receive(maxBytes int) ([]byte, error)
	// Send sends a marshalled message, and keeps no reference to it. It blocks while the peer is behind.
	Send(message []byte) error
}

// errFinished ends a stream without an error.
var errFinished = errors.New("finished")

// A connection is a stream that anybody may end, with a reason, however its peer behaves.
type connection struct {
	hub    *Hub
	stream Stream
	ctx    context.Context
	// end is safe to call at any time and under any lock. The first reason stands.
	end context.CancelCauseFunc
	// sendingSince is when the Send in progress began, on the hub's clock, or 0.
	sendingSince atomic.Int64
}

// serve runs a stream's handler, and gives the reason for which the stream ended. Neither Send nor
// Receive can be interrupted but by returning, so the handler leaves both to other goroutines.
func (h *Hub) serve(ctx context.Context, kind string, stream Stream, handler func(*connection) error) error {
	c := &connection{hub: h, stream: stream}
	c.ctx, c.end = context.WithCancelCause(ctx)
	defer c.end(nil)

	h.mu.Lock()
	if h.stopped {
		h.mu.Unlock()
		return errShuttingDown
	}
	h.streams[c] = struct{}{}
	h.mu.Unlock()
	defer func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.streams, c)
	}()

	err := handler(c)
	h.metrics.streamsEnded.WithLabelValues(kind, cmp.Or(apierror.Reason(err), "CLOSED")).Inc()
	if errors.Is(err, errFinished) {
		return nil
	}
	return err
}

// run starts the loops, ends the stream when one of them fails, and waits for the stream to end.
func (c *connection) run(loops ...func() error) error {
	for _, loop := range loops {
		go func() {
			if err := loop(); err != nil {
				c.end(err)
			}
		}()
	}
	<-c.ctx.Done()
	return context.Cause(c.ctx)
}

// receiveOpening reads the first message, which must not be long in coming.
func (c *connection) receiveOpening(message proto.Message) error {
	received := make(chan error, 1)
	go func() { received <- c.receive(message, maxOpeningBytes) }()
	select {
	case err := <-received:
		if errors.Is(err, io.EOF) {
			return apierror.InvalidArgument.New("the stream ended before its first message, which must carry a ticket")
		}
		return err
	case <-time.After(c.hub.limits.TicketTimeout):
		return TicketLate.New("no ticket came within %s: send it in the first message", c.hub.limits.TicketTimeout)
	case <-c.ctx.Done():
		return context.Cause(c.ctx)
	}
}

func (c *connection) receive(message proto.Message, maxBytes int) error {
	marshalled, err := c.stream.Receive(maxBytes)
	if err != nil {
		return err
	}
	if err := proto.Unmarshal(marshalled, message); err != nil {
		return Malformed(message, err)
	}
	return nil
}

func (c *connection) send(message []byte) error {
	c.sendingSince.Store(int64(c.hub.now()) + 1)
	err := c.stream.Send(message)
	c.sendingSince.Store(0)
	return err
}

func (c *connection) sendMessage(message proto.Message) error {
	marshalled, err := proto.Marshal(message)
	if err != nil {
		return err
	}
	return c.send(marshalled)
}

func (c *connection) stalledFor(now time.Duration) time.Duration {
	if since := c.sendingSince.Load(); since != 0 {
		return now - time.Duration(since)
	}
	return 0
}

// A signal wakes one goroutine. Raising it never blocks, and raising it twice is as raising it once.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
