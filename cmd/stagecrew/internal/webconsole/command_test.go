package webconsole_test

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/stagecrew/stagecrew/cmd/stagecrew/internal/clitest"
	"github.com/stagecrew/stagecrew/cmd/stagecrew/internal/webconsole"
	sessionv1 "github.com/stagecrew/stagecrew/gen/stagecrew/session/v1"
)

var program = clitest.Program(func() []*cobra.Command { return []*cobra.Command{webconsole.Command()} })

// serve stands in for one service. It puts every session on the relay, and fails all else with what reached it.
func serve(t *testing.T, name, relay string) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		if method, _ := grpc.MethodFromServerStream(stream); method == sessionv1.SessionService_GetSession_FullMethodName {
			return stream.SendMsg(&sessionv1.GetSessionResponse{Session: &sessionv1.Session{Relay: &sessionv1.RelayAssignment{PublicAddress: relay}}})
		}
		return status.Errorf(codes.Aborted, "reached the %s with %v", name, metadata.ValueFromIncomingContext(stream.Context(), "authorization"))
	}))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return listener.Addr().String()
}

// start runs the command against four separate services, and gives the console's address.
func start(t *testing.T, flags ...string) *url.URL {
	t.Helper()
	args := slices.Concat([]string{
		"console", "--http", "127.0.0.1:0", "--token", "admin-key", "--game", "moonhaul",
		"--addr", serve(t, "session service", serve(t, "relay", "")),
		"--catalog-addr", serve(t, "catalog", ""), "--resolver-addr", serve(t, "resolver", ""),
	}, flags)
	ctx, stop := context.WithCancel(t.Context())
	reader, stdout := io.Pipe()
	code := make(chan int, 1)
	go func() {
		code <- program.Stream(ctx, nil, stdout, t.Output(), args...)
		_ = stdout.Close()
	}()
	t.Cleanup(func() {
		stop()
		if got := <-code; got != 0 {
			t.Errorf("the command exited %d", got)
		}
	})
	line, _ := bufio.NewReader(reader).ReadString('\n')
	_, printed, _ := strings.Cut(strings.TrimSpace(line), "ready at ")
	address, err := url.Parse(printed)
	if err != nil || address.Query().Get("game") != "moonhaul" {
		t.Fatalf("the command printed %q", line)
	}
	return address
}

func post(t *testing.T, console *url.URL, method string, change func(*http.Request)) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+console.Host+"/stagecrew."+method, strings.NewReader("{}"))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer from-the-browser")
	if change != nil {
		change(request)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func TestReadsReachTheirServiceWithTheUsersTokenAndNothingElseDoes(t *testing.T) {
	console := start(t)
	for method, want := range map[string]string{
		"catalog.v1.CatalogService/ListPacks":      "reached the catalog with [Bearer admin-key]",
		"resolver.v1.ResolverService/ResolveChain": "reached the resolver with [Bearer admin-key]",
		"session.v1.SessionService/WatchSessions":  "reached the session service with [Bearer admin-key]",
		"relay.v1.RelayService/Inspect":            "reached the relay with [Bearer admin-key]",
		"catalog.v1.CatalogService/PublishPack":    "READ_ONLY",
		"session.v1.SessionService/EndSession":     "READ_ONLY",
		"session.v1.SessionService/Invite":         "READ_ONLY",
	} {
		if got := post(t, console, method, nil); !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", method, got, want)
		}
	}
}

func TestRelayAddressCanBeReplaced(t *testing.T) {
	console := start(t, "--relay-addr", serve(t, "port-forward", ""))
	if got := post(t, console, "relay.v1.RelayService/Inspect", nil); !strings.Contains(got, "reached the port-forward") {
		t.Errorf("Inspect gave %s", got)
	}
}

func TestOnlyThisMachineAndThisPageMayUseIt(t *testing.T) {
	console := start(t)
	for name, change := range map[string]func(*http.Request){
		"origin": func(r *http.Request) { r.Header.Set("Origin", "https://other.example") },
		"host":   func(r *http.Request) { r.Host = "other.example" },
	} {
		if got := post(t, console, "catalog.v1.CatalogService/ListPacks", change); !strings.Contains(got, "is refused") {
			t.Errorf("a foreign %s got %s", name, got)
		}
	}
	program.Run(t, "console", "--http", ":0", "--addr", serve(t, "session service", "")).Expect(t, 2, "must be a loopback address")
}
