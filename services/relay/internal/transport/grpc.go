// Package transport puts the hub's streams on gRPC and on WebSocket. It only translates: messages,
// and the reason for which a stream ended.
package transport

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"

	relayv1 "github.com/stagecrew/stagecrew/gen/stagecrew/relay/v1"
	"github.com/stagecrew/stagecrew/internal/auth"
	"github.com/stagecrew/stagecrew/internal/chassis"
	"github.com/stagecrew/stagecrew/internal/names"
	"github.com/stagecrew/stagecrew/services/relay/internal/hub"
)

// GRPC is the relay's gRPC service.
type GRPC struct {
	relayv1.UnimplementedRelayServiceServer
	hub *hub.Hub
}

// NewGRPC serves a hub.
func NewGRPC(h *hub.Hub) *GRPC { return &GRPC{hub: h} }

// Publish serves an authority.
func (g *GRPC) Publish(stream relayv1.RelayService_PublishServer) error {
	return serveGRPC(stream, g.hub.Publish)
}

// View serves a member.
func (g *GRPC) View(stream relayv1.RelayService_ViewServer) error {
	return serveGRPC(stream, g.hub.View)
}

// Inspect serves an admin.
func (g *GRPC) Inspect(request *relayv1.InspectRequest, stream relayv1.RelayService_InspectServer) error {
	game, err := names.Game(request.GetGame())
	if err != nil {
		return err
	}
	if err := auth.Require(stream.Context(), game, auth.Admin); err != nil {
		return err
	}
	if err := names.CheckLabel("session", request.GetSession()); err != nil {
		return err
	}
	return serveGRPC(stream, func(ctx context.Context, pictures hub.Stream) error {
		return g.hub.Inspect(ctx, game, request, pictures)
	})
}

func serveGRPC(stream grpc.ServerStream, serve func(context.Context, hub.Stream) error) error {
	// Otherwise gRPC would answer a client that compresses in kind, and free each message before writing it.
	if err := grpc.SetSendCompressor(stream.Context(), encoding.Identity); err != nil {
		return err
	}
	return serve(stream.Context(), &grpcStream{stream: stream})
}

// A grpcStream posts without a goroutine of its own. SendMsg blocks only while earlier messages wait to
// be written, and the stream knows when none does: it lends gRPC its one buffer, as a pool would, and
// gRPC gives that back once it has written it.
type grpcStream struct {
	stream   grpc.ServerStream
	sender   hub.Sender
	posted   []byte
	received chassis.Raw
}

func (s *grpcStream) Receive(maxBytes int) ([]byte, error) {
	s.received = recycle(s.received)
	if err := s.stream.RecvMsg(&s.received); err != nil {
		return nil, err
	}
	if len(s.received) > maxBytes {
		return nil, tooLarge(maxBytes)
	}
	return s.received, nil
}

// leastLentBytes is over the size up to which gRPC gives no buffer back.
const leastLentBytes = 2 << 10

func (s *grpcStream) Post(message []byte, sender hub.Sender) {
	if cap(s.posted) == 0 {
		s.posted = make([]byte, 0, leastLentBytes)
	}
	s.sender, s.posted = sender, append(s.posted, message...)
	if err := s.stream.SendMsg(mem.BufferSlice{mem.NewBuffer(&s.posted, s)}); err != nil {
		sender.Failed(err)
	}
}

// Put is how gRPC gives the buffer back.
func (s *grpcStream) Put(*[]byte) {
	s.posted = recycle(s.posted)
	s.sender.Sent()
}

// Get completes mem.BufferPool. gRPC never asks a buffer's pool for another.
func (s *grpcStream) Get(length int) *[]byte { return new(make([]byte, length)) }
