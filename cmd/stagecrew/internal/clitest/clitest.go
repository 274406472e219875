// Package clitest runs commands in the test's process, and checks transcripts of them.
package clitest

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"

	"github.com/stagecrew/stagecrew/cmd/stagecrew/internal/cli"
)

var update = flag.Bool("update", false, "rewrite transcripts with what the commands print now")

// Main runs a package's tests without the STAGECREW_ variables of whoever started them.
func Main(m *testing.M) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "STAGECREW_") {
			_ = os.Unsetenv(name)
		}
	}
	m.Run()
}

// Program makes a fresh set of commands for each run.
type Program func() []*cobra.Command

// Result is what a run left behind.
type Result struct {
	Code           int
	Stdout, Stderr string
}

// Stream runs a command on the given streams, and returns its exit code.
func (p Program) Stream(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer, args ...string) int {
	root := cli.NewRoot("stagecrew")
	root.AddCommand(p()...)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	return cli.Run(ctx, root, args)
}

// Pipe runs a command that reads stdin.
func (p Program) Pipe(t testing.TB, stdin string, args ...string) Result {
	var stdout, stderr strings.Builder
	code := p.Stream(t.Context(), strings.NewReader(stdin), &stdout, &stderr, args...)
	return Result{code, stdout.String(), stderr.String()}
}

// Run runs a command.
func (p Program) Run(t testing.TB, args ...string) Result { return p.Pipe(t, "", args...) }

// JSON runs a command that must succeed with -o json, and decodes its output.
func (p Program) JSON(t testing.TB, into any, args ...string) {
	t.Helper()
	result := p.Run(t, append(args, "-o", "json")...)
	if err := json.Unmarshal([]byte(result.Stdout), into); err != nil || result.Code != 0 {
		t.Fatalf("%v: %v, %+v", args, err, result)
	}
}

// Expect fails the test unless the run had the exit code and printed the text, on either stream.
func (r Result) Expect(t testing.TB, code int, text string) {
	t.Helper()
	if r.Code != code || !strings.Contains(r.Stdout+r.Stderr, text) {
		t.Errorf("want exit %d and %q, got exit %d and\n%s%s", code, text, r.Code, r.Stdout, r.Stderr)
	}
}

// Transcript runs each "$ stagecrew" line of a file, and compares what follows it: standard error after "! ",
// standard output, then any exit code but 0. steady, if given, replaces what changes from run to run.
func (p Program) Transcript(t *testing.T, path string, steady func(string) string) {
	t.Helper()
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	for line := range strings.Lines(string(want)) {
		command, isCommand := strings.CutPrefix(line, "$ stagecrew")
		if isCommand || strings.HasPrefix(line, "## ") {
			got.WriteString(line)
		}
		if !isCommand {
			continue
		}
		result := p.Run(t, strings.Fields(command)...)
		var printed strings.Builder
		for problem := range strings.Lines(result.Stderr) {
			printed.WriteString("! " + problem)
		}
		printed.WriteString(result.Stdout)
		if result.Code != 0 {
			fmt.Fprintf(&printed, "[exit %d]\n", result.Code)
		}
		text := printed.String()
		if steady != nil {
			text = steady(text)
		}
		got.WriteString(text + "\n")
	}

	if *update {
		if err := os.WriteFile(path, []byte(got.String()), 0o666); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(string(want), got.String()); diff != "" {
		t.Errorf("%s (-want +got; -update rewrites it):\n%s", path, diff)
	}
}
