package hub

import (
	"context"
	"testing"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/proto"

	contentv1 "github.com/stagecrew/stagecrew/gen/stagecrew/content/v1"
	relayv1 "github.com/stagecrew/stagecrew/gen/stagecrew/relay/v1"
	"github.com/stagecrew/stagecrew/internal/apierror"
	assignmentv1 "github.com/stagecrew/stagecrew/internal/gen/stagecrew/assignment/v1"
	"github.com/stagecrew/stagecrew/internal/testenv"
	"github.com/stagecrew/stagecrew/internal/ticket"
)

// A script is a stream that says some things, and then nothing.
type script struct {
	ctx      context.Context
	messages []proto.Message
}

func (s *script) Post(_ []byte, sender Sender) { sender.Sent() }

func (s *script) Receive(int) ([]byte, error) {
	if len(s.messages) == 0 {
		<-s.ctx.Done()
		return nil, s.ctx.Err()
	}
	next := s.messages[0]
	s.messages = s.messages[1:]
	return proto.Marshal(next)
}

func TestAPanicEndsOnlyItsSessionsWorld(t *testing.T) {
	key, err := ticket.NewKey()
	if err != nil {
		t.Fatal(err)
	}
	keys, err := ticket.ParseKeyRing(key)
	if err != nil {
		t.Fatal(err)
	}
	h := New(Limits{WaitingStreams: 1, TicketTimeout: testenv.Patience}, hclog.NewNullLogger(), nil)
	types := &assignmentv1.ObjectTypes{Types: []*contentv1.ObjectType{{Name: "crate"}}}
	h.Update(&assignmentv1.FollowResponse{
		TicketKeys:  keys.PublicKeys(),
		Assignments: []*assignmentv1.Assignment{{Uid: "faulty", ObjectTypes: types}, {Uid: "sound", ObjectTypes: types}},
	})
	objects := func(uid string) (count int) {
		h.sessions[uid].visit(func() { count = h.sessions[uid].world.Stats().Objects })
		return count
	}
	publish := func(uid string) <-chan error {
		token, err := keys.Sign(ticket.Claims{Kind: ticket.Authority, UID: uid, Epoch: 1})
		if err != nil {
			t.Fatal(err)
		}
		spawn := &relayv1.Operation{Kind: &relayv1.Operation_Spawn{Spawn: &relayv1.Object{Id: 1, Type: "crate"}}}
		stream := &script{t.Context(), []proto.Message{
			&relayv1.PublishRequest{Kind: &relayv1.PublishRequest_Attach{Attach: &relayv1.Attach{Ticket: token}}},
			&relayv1.PublishRequest{Kind: &relayv1.PublishRequest_Batch{Batch: &relayv1.Batch{Commit: true, Operations: []*relayv1.Operation{spawn}}}},
		}}
		ended := make(chan error, 1)
		go func() { ended <- h.Publish(t.Context(), stream) }()
		testenv.Eventually(t, "the world of "+uid, func() bool { return objects(uid) == 1 })
		return ended
	}

	faulty, sound := publish("faulty"), publish("sound")
	h.sessions["faulty"].visit(func() { panic("a bug") })
	if err := <-faulty; !apierror.Internal.Is(err) {
		t.Errorf("the authority was told %v", err)
	}
	if objects("faulty") != 0 || objects("sound") != 1 || len(sound) > 0 {
		t.Errorf("the faulty world has %d objects, and the sound one %d", objects("faulty"), objects("sound"))
	}
	publish("faulty")
}
