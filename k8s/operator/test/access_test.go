package test

import (
	"net/http"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	catalogv1 "github.com/stagecrew/stagecrew/gen/stagecrew/catalog/v1"
	sessionv1 "github.com/stagecrew/stagecrew/gen/stagecrew/session/v1"
)

func (in *installation) testServiceAccounts(t *testing.T) {
	in.newGame(t, "ours")
	in.newGame(t, "theirs")
	in.kubectl(t, "create", "-n", "ours", "serviceaccount", "website")
	server := in.serverToken(t, "ours")
	for _, c := range []struct {
		name, token, game string
		want              codes.Code
	}{
		{"its own game", server, "ours", codes.OK},
		{"another game", server, "theirs", codes.PermissionDenied},
		{"another service account", in.kubectl(t, "create", "token", "-n", "ours", "website", "--audience=stagecrew"), "ours", codes.PermissionDenied},
		{"a token meant for Kubernetes", in.kubectl(t, "create", "token", "-n", "ours", "stagecrew-server"), "ours", codes.Unauthenticated},
		{"no token", "", "ours", codes.Unauthenticated},
	} {
		_, err := sessionv1.NewSessionServiceClient(in.dial(t, "stagecrew-session", c.token)).CreateSession(t.Context(), sessionRequest(c.game, "match"))
		if status.Code(err) != c.want {
			t.Errorf("%s: creating a session gave %v, want %v", c.name, err, c.want)
		}
		_, err = catalogv1.NewCatalogServiceClient(in.dial(t, "stagecrew-catalog", c.token)).ListPacks(t.Context(), &catalogv1.ListPacksRequest{Game: c.game})
		if status.Code(err) != c.want {
			t.Errorf("%s: listing packs gave %v, want %v", c.name, err, c.want)
		}
	}
}

func (in *installation) testRBAC(t *testing.T) {
	const game = "guarded"
	in.newGame(t, game)
	in.createSession(t, game, "match", nil)
	in.kubectl(t, "create", "rolebinding", "viewer", "-n", game, "--clusterrole=stagecrew-viewer", "--user=viewer")
	in.kubectl(t, "create", "rolebinding", "on-call", "-n", game, "--clusterrole=stagecrew-session-admin", "--user=on-call")
	as := func(user string, args ...string) []string { return append(args, "-n", game, "--as="+user) }
	patch := []string{"patch", "gamesession", "match", "-p", `{"spec": {"experience": "Experience.Convoy"}}`}

	in.refused(t, "Forbidden", as("stranger", "get", "gamesessions")...)
	in.refused(t, "Forbidden", as("stranger", "get", "packs")...)
	in.eventually(t, "match +Experience.Menu", as("viewer", "get", "gamesessions")...)
	in.refused(t, "Forbidden", as("viewer", "get", "gamesessions", "-A")...)
	in.refused(t, "Forbidden", as("viewer", patch...)...)
	in.refused(t, "Forbidden", as("viewer", "delete", "gamesession", "match")...)
	in.refused(t, "Forbidden", as("on-call", "delete", "packs", "--all")...)

	// Going round the API server gains nothing, even with the headers that it would send.
	direct, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+in.pods["stagecrew-gamesessions"].address("https")+"/apis/live.stagecrew.dev/v1/gamesessions", nil)
	check(t, err)
	direct.Header.Set("X-Remote-User", "admin")
	direct.Header.Set("X-Remote-Group", "system:masters")
	reply, err := prober.Do(direct)
	check(t, err)
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusForbidden {
		t.Errorf("a direct call without credentials got %s", reply.Status)
	}

	in.kubectl(t, as("on-call", patch...)...)
	matches(t, in.kubectl(t, "get", "gamesession", "match", "-n", game, "-o", "jsonpath={.status.decision.decidedBy}"), "on-call")
	in.kubectl(t, as("on-call", "delete", "gamesession", "match")...)
}
