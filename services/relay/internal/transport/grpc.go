// Package transport puts the hub's streams on gRPC and on WebSocket. It only translates: messages,
// and the reason for which a stream ended.
package transport

import (
	"google.golang.org/grpc"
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
	return g.hub.Publish(stream.Context(), &grpcStream{stream: stream})
}

// View serves a member.
func (g *GRPC) View(stream relayv1.RelayService_ViewServer) error {
	return g.hub.View(stream.Context(), &grpcStream{stream: stream})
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
	return g.hub.Inspect(stream.Context(), game, request, &grpcStream{stream: stream})
}

type grpcStream struct {
	stream   grpc.ServerStream
	received chassis.Raw
}

func (s *grpcStream) Receive(maxBytes int) ([]byte, error) {
	s.received = keepIfSmall(s.received)
	if err := s.stream.RecvMsg(&s.received); err != nil {
		return nil, err
	}
	if len(s.received) > maxBytes {
		return nil, tooLarge(maxBytes)
	}
	return s.received, nil
}

// Send copies the message, because gRPC writes it only after SendMsg has returned.
func (s *grpcStream) Send(message []byte) error {
	return s.stream.SendMsg(mem.BufferSlice{mem.Copy(message, mem.DefaultBufferPool())})
}
