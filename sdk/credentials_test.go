package sdk_test

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	sessionv1 "github.com/stagecrew/stagecrew/gen/stagecrew/session/v1"
	"github.com/stagecrew/stagecrew/internal/testenv"
	"github.com/stagecrew/stagecrew/internal/testenv/must"
	"github.com/stagecrew/stagecrew/sdk"
)

// tokenRecorder is a session service that only notes who called it last.
type tokenRecorder struct {
	sessionv1.UnimplementedSessionServiceServer
	last atomic.Value
}

func (r *tokenRecorder) ListSessions(ctx context.Context, _ *sessionv1.ListSessionsRequest) (*sessionv1.ListSessionsResponse, error) {
	r.last.Store(strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), ","))
	return &sessionv1.ListSessionsResponse{}, nil
}

func TestATokenFileIsReadAgainWhenItChanges(t *testing.T) {
	t.Parallel()
	recorder, service := new(tokenRecorder), grpc.NewServer()
	sessionv1.RegisterSessionServiceServer(service, recorder)
	listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))(t)
	go func() { _ = service.Serve(listener) }()
	defer service.Stop()

	file := filepath.Join(t.TempDir(), "token")
	check(t, os.WriteFile(file, []byte("\uFEFFfirst\r\n"), 0o600))
	cluster := must.Get(sdk.Connect(sdk.Config{Address: listener.Addr().String(), TokenFile: file}))(t)
	defer cluster.Close()
	sent := func() any {
		must.Get(cluster.Sessions(patient(t), sdk.SessionFilter{}))(t)
		return recorder.last.Load()
	}
	if got := sent(); got != "Bearer first" {
		t.Fatalf("sent %q", got)
	}
	check(t, os.WriteFile(file, []byte("second"), 0o600))
	testenv.Eventually(t, "the new token", func() bool { return sent() == "Bearer second" })
}

func TestAPastedInvitationMayHaveSpaceAroundIt(t *testing.T) {
	r := newRig(t)
	s := r.host(install(t), sdk.SessionConfig{})
	m := newMachine(t, install(t))
	for _, bad := range []string{"not a ticket", "caf\u00e9\x00", " "} {
		_, err := r.cluster.Join(patient(t), m.Runner, sdk.JoinConfig{Invitation: bad})
		if err == nil || errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the invitation %q gives %v", bad, err)
		}
	}
	must.Get(r.cluster.Join(patient(t), m.Runner, sdk.JoinConfig{Invitation: " " + must.Get(s.Invite(patient(t), "ada", 0))(t) + "\r\n"}))(t)
	m.reach(t, "Menu")
}
