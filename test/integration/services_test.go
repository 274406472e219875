package integration_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/stagecrew/stagecrew/internal/auth"
	"github.com/stagecrew/stagecrew/internal/etcdembed/etcdtest"
	"github.com/stagecrew/stagecrew/internal/testenv"
	"github.com/stagecrew/stagecrew/internal/testenv/must"
	"github.com/stagecrew/stagecrew/internal/ticket"
)

// deployment is the services as processes, with TLS and keys. The Node tests read it as JSON.
type deployment struct {
	// Services are by their program's name, and relays by their own.
	Services map[string]service   `json:"services"`
	Keys     map[auth.Role]string `json:"keys"`

	caFile string
	tls    *tls.Config
}

type service struct {
	Listen string `json:"listen"`
	HTTP   string `json:"http"`
	PID    int    `json:"pid"`
}

func deploy(t *testing.T, relays []string, sessionFlags ...string) *deployment {
	t.Helper()
	noteSources(t)
	programs := testenv.Build(t, "./services/catalog/cmd/catalog", "./services/resolver/cmd/resolver", "./services/session/cmd/session", "./services/relay/cmd/relay")
	dir, ca := t.TempDir(), testenv.NewCA(t)
	file := func(name string, content []byte) string { return testenv.WriteFile(t, dir, name, content) }
	d := &deployment{Services: map[string]service{}, Keys: map[auth.Role]string{}, caFile: file("ca.crt", ca.PEM), tls: &tls.Config{RootCAs: x509.NewCertPool()}}
	d.tls.RootCAs.AppendCertsFromPEM(ca.PEM)

	var access auth.AccessFile
	for _, role := range []auth.Role{auth.Admin, auth.Server, auth.Service} {
		secret, entry, err := auth.NewKey(string(role), auth.Grant{Role: role, Games: []string{auth.AllGames}})
		must.Do(t, err)
		d.Keys[role], access.Keys = secret, append(access.Keys, entry)
	}
	cert, key := ca.Issue(t, "127.0.0.1")
	settings := []string{
		"STAGECREW_LISTEN=127.0.0.1:0", "STAGECREW_HTTP=127.0.0.1:0", "STAGECREW_METRICS=127.0.0.1:0",
		"STAGECREW_TLS_CERT=" + file("tls.crt", cert), "STAGECREW_TLS_KEY=" + file("tls.key", key), "STAGECREW_TLS_CA=" + d.caFile,
		"STAGECREW_ACCESS_FILE=" + file("access.yaml", must.Get(yaml.Marshal(access))(t)),
		"STAGECREW_TOKEN_FILE=" + file("token", []byte(d.Keys[auth.Service])),
		"STAGECREW_SIGNING_KEY_FILE=" + file("signing.pem", must.Get(ticket.NewKey())(t)),
		"STAGECREW_ETCD_ENDPOINTS=" + etcdtest.Start(t),
	}
	run := func(name, program string, flags ...string) string {
		command := exec.Command(filepath.Join(programs, program), flags...)
		command.Env = settings
		process := testenv.Start(t, command)
		ready := service{PID: process.PID()}
		must.Do(t, json.Unmarshal([]byte(process.AwaitLine(`"ready"`)), &ready))
		d.Services[name] = ready
		return "--" + program + "-addr=" + ready.Listen
	}
	catalog := run("catalog", "catalog")
	session := run("session", "session", append(sessionFlags, catalog, run("resolver", "resolver", catalog))...)
	for _, name := range relays {
		run(name, "relay", session, "--name="+name)
	}
	return d
}
