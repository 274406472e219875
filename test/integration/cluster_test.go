// Package integration_test reaches a real cluster the way that engines and people do:
// with curl, C++, JavaScript and a browser.
package integration_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stagecrew/stagecrew/internal/testenv"
	"github.com/stagecrew/stagecrew/internal/testenv/must"
)

// installStagecrew puts this checkout's command first on PATH.
func installStagecrew(t *testing.T) {
	t.Helper()
	t.Setenv("PATH", testenv.Build(t, "./cmd/stagecrew")+string(os.PathListSeparator)+os.Getenv("PATH"))
	noteSources(t)
}

// noteSources keeps `go test`, which cannot see what child processes read, from using a cached result after a change.
func noteSources(t *testing.T) {
	for _, dir := range []string{"cmd", "console", "examples", "gen", "internal", "proto", "sdk", "services"} {
		must.Do(t, filepath.WalkDir(filepath.Join(testenv.Root(t), dir), func(_ string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Name() == "node_modules" {
				return fs.SkipDir
			}
			return err
		}))
	}
}

// startDev gives the URL of an empty cluster.
func startDev(t *testing.T) string {
	t.Helper()
	installStagecrew(t)
	dev := testenv.Start(t, exec.CommandContext(t.Context(), "stagecrew", "dev", "-o", "json",
		"--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--data-dir", t.TempDir()))
	var ready struct{ HTTP string }
	must.Do(t, json.Unmarshal([]byte(dev.AwaitLine(`"ready"`)), &ready))
	return "http://" + ready.HTTP
}
