package hub

import (
	"cmp"
	"context"
	"time"

	relayv1 "github.com/stagecrew/stagecrew/gen/stagecrew/relay/v1"
)

const (
	defaultPictureInterval  = 500 * time.Millisecond
	shortestPictureInterval = 100 * time.Millisecond
	// A picture holds up its session, so one inspector gets at most about this fraction of the time.
	inspectorShare = 20
)

// Inspect sends pictures of a session's world until the stream ends. The caller has checked who asks.
func (h *Hub) Inspect(ctx context.Context, game string, request *relayv1.InspectRequest, stream Stream) error {
	c := new(connection)
	return c.serve(ctx, h, "inspect", stream, func() error {
		var s *session
		err := h.await(c.ctx, func() (err error) {
			s, err = h.sessionNamed(game, request.GetSession())
			return err
		})
		if err != nil {
			return err
		}
		return s.sendPictures(c, request)
	})
}

func (h *Hub) sessionNamed(game, name string) (*session, error) {
	for _, s := range h.allSessions() {
		if s.game == game && s.name == name {
			return s, nil
		}
	}
	return nil, notHere(name)
}

func (s *session) sendPictures(c *connection, request *relayv1.InspectRequest) error {
	asked := time.Duration(request.GetIntervalMillis()) * time.Millisecond
	interval := max(cmp.Or(asked, defaultPictureInterval), shortestPictureInterval)
	for {
		var picture *relayv1.InspectResponse
		var took time.Duration
		err := s.do(func() error {
			start := s.hub.now()
			picture = s.world.Inspect(request, start)
			took = s.hub.now() - start
			return nil
		})
		if err != nil {
			return err
		}
		if err := c.send(picture); err != nil {
			return err
		}
		select {
		case <-c.ctx.Done():
			return context.Cause(c.ctx)
		case <-s.released:
			return s.releaseReason
		case <-time.After(max(interval, took*inspectorShare)):
		}
	}
}
