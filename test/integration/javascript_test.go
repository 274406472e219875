package integration_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stagecrew/stagecrew/internal/testenv"
)

func TestJavaScriptClient(t *testing.T) {
	runNodeTests(t, "world.test.js", "player.test.js")
}

func TestConsoleInChromium(t *testing.T) {
	t.Setenv("CHROMIUM", testenv.Tool(t, "chromium"))
	if _, err := os.Stat("../../console/node_modules/playwright-core"); err != nil {
		testenv.Missing(t, "`npm ci` to have been run in console/")
	}
	runNodeTests(t, "layout.test.js", "console.test.js")
}

func runNodeTests(t *testing.T, files ...string) {
	t.Helper()
	program := testenv.Tool(t, "node")
	installStagecrew(t)
	// Node 20 has WebSocket only behind the flag.
	args := append([]string{"--experimental-websocket", "--test", "--test-timeout=600000", "--test-reporter=spec"}, files...)
	node := exec.CommandContext(t.Context(), program, args...)
	node.Dir, node.Stdout, node.Stderr = "../../console/test", t.Output(), t.Output()
	if err := node.Run(); err != nil {
		t.Error(err)
	}
}
