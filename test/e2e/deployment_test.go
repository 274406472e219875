package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/stagecrew/stagecrew/internal/auth"
	"github.com/stagecrew/stagecrew/internal/devcluster/devtest"
	"github.com/stagecrew/stagecrew/internal/etcdembed/etcdtest"
	"github.com/stagecrew/stagecrew/internal/testenv"
	"github.com/stagecrew/stagecrew/internal/testenv/must"
	"github.com/stagecrew/stagecrew/internal/ticket"
	"github.com/stagecrew/stagecrew/sdk"
)

const (
	ourGame   = "ours"
	otherGame = "theirs"
)

// deployment is one way of running the four services.
type deployment struct {
	programs string // the folder with the binaries
	services map[string]service

	// These are set only where the services are processes, which run with TLS and an access file.
	tls        *tls.Config
	caFile     string
	signingKey string
	keys       map[string]string // API keys by name
}

type service struct {
	Listen, HTTP, Metrics string
	process               *testenv.Process
}

func inOneProcess(t *testing.T, programs string) *deployment {
	cluster := devtest.Start(t)
	all := service{Listen: cluster.Addr, HTTP: cluster.HTTPAddr}
	return &deployment{programs: programs, services: map[string]service{"catalog": all, "resolver": all, "session": all, "relay": all}}
}

func asFourProcesses(t *testing.T, programs string, env ...string) *deployment {
	dir, ca := t.TempDir(), testenv.NewCA(t)
	cert, key := ca.Issue(t, "127.0.0.1")
	d := &deployment{
		programs: programs, services: map[string]service{}, keys: map[string]string{},
		tls:        &tls.Config{RootCAs: x509.NewCertPool()},
		caFile:     testenv.WriteFile(t, dir, "ca.crt", ca.PEM),
		signingKey: testenv.WriteFile(t, dir, "signing.pem", must.Get(ticket.NewKey())(t)),
	}
	d.tls.RootCAs.AppendCertsFromPEM(ca.PEM)
	accessFile := testenv.WriteFile(t, dir, "access.yaml", d.makeKeys(t))
	common := []string{
		"--listen=127.0.0.1:0", "--http=127.0.0.1:0", "--metrics=127.0.0.1:0", "--log-level=debug", "--drain-timeout=1ms",
		"--tls-cert", testenv.WriteFile(t, dir, "tls.crt", cert), "--tls-key", testenv.WriteFile(t, dir, "tls.key", key),
		"--tls-ca", d.caFile, "--access-file", accessFile, "--token-file", testenv.WriteFile(t, dir, "token", []byte(d.keys["service"])),
	}
	start := func(name string, args ...string) string {
		cmd := exec.Command(filepath.Join(programs, name), append(args, common...)...)
		cmd.Env = append(os.Environ(), env...)
		started := service{process: testenv.Start(t, cmd)}
		if err := json.Unmarshal([]byte(started.process.AwaitLine(`"ready"`)), &started); err != nil {
			t.Fatal(err)
		}
		d.services[name] = started
		return "--" + name + "-addr=" + started.Listen
	}
	etcd := "--etcd-endpoints=" + etcdtest.Start(t)
	catalog := start("catalog", etcd)
	resolver := start("resolver", catalog)
	start("relay", start("session", etcd, catalog, resolver, "--signing-key-file", d.signingKey))
	return d
}

// makeKeys gives the access file.
func (d *deployment) makeKeys(t *testing.T) []byte {
	var file auth.AccessFile
	for name, grant := range map[string]auth.Grant{
		"admin":         {Role: auth.Admin, Games: []string{ourGame}},
		"publisher":     {Role: auth.Publisher, Games: []string{ourGame}},
		"server":        {Role: auth.Server, Games: []string{ourGame}},
		"service":       {Role: auth.Service, Games: []string{auth.AllGames}},
		"foreign admin": {Role: auth.Admin, Games: []string{otherGame}},
	} {
		secret, entry, err := auth.NewKey(name, grant)
		if err != nil {
			t.Fatal(err)
		}
		d.keys[name], file.Keys = secret, append(file.Keys, entry)
	}
	return must.Get(yaml.Marshal(file))(t)
}

// connect gives the SDK the key with this name; a player has none.
func (d *deployment) connect(t *testing.T, game, key string) *sdk.Cluster {
	cluster := must.Get(sdk.Connect(sdk.Config{
		Address: d.services["session"].Listen, CatalogAddress: d.services["catalog"].Listen,
		Game: game, Token: d.keys[key], TLS: d.tls, Logger: quiet,
	}))(t)

	t.Cleanup(cluster.Close)
	return cluster
}

var quiet = slog.New(slog.DiscardHandler)

// stagecrew runs the CLI as an admin of our game, and gives what it printed as its result.
func (d *deployment) stagecrew(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), filepath.Join(d.programs, "stagecrew"), args...)
	cmd.Env = append(os.Environ(),
		"STAGECREW_ADDR="+d.services["session"].Listen, "STAGECREW_CATALOG_ADDR="+d.services["catalog"].Listen,
		"STAGECREW_GAME="+ourGame, "STAGECREW_TOKEN="+d.keys["admin"], "STAGECREW_TLS_CA="+d.caFile)
	out, err := cmd.Output()
	if failed, ok := err.(*exec.ExitError); ok { //nolint:errorlint // Output doesn't wrap it.
		t.Fatalf("stagecrew %v: %v\n%s", args, err, failed.Stderr)
	}
	return string(must.Get(out, err)(t))
}
