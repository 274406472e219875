package cli_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/stagecrew/stagecrew/cmd/stagecrew/internal/cli"
	"github.com/stagecrew/stagecrew/cmd/stagecrew/internal/clitest"
	contentv1 "github.com/stagecrew/stagecrew/gen/stagecrew/content/v1"
)

func TestMain(m *testing.M) { clitest.Main(m) }

func program(run func(*cobra.Command) error) clitest.Program {
	return func() []*cobra.Command {
		cmd := &cobra.Command{Use: "try", Args: cli.Args(), RunE: func(cmd *cobra.Command, _ []string) error { return run(cmd) }}
		cli.AddFormat(cmd, cli.YAML)
		return []*cobra.Command{cmd}
	}
}

func TestExitCodes(t *testing.T) {
	failing := program(func(*cobra.Command) error { return errors.New("refused\nerror: forged") })
	failing.Run(t).Expect(t, 0, "Usage:")
	failing.Run(t, "version", "-o", "json").Expect(t, 0, `"version"`)
	failing.Run(t, "try").Expect(t, 1, "error: refused\n  error: forged\n")
	failing.Run(t, "try", "extra").Expect(t, 2, `unexpected argument "extra"`)
	failing.Run(t, "try", "--nonsense").Expect(t, 2, "unknown flag")
	failing.Run(t, "try", "-o", "xml").Expect(t, 2, "-o takes text, json, yaml")
	failing.Run(t, "tyr").Expect(t, 2, `did you mean "try"`)
	program(func(*cobra.Command) error { return cli.Usagef("no") }).Run(t, "try").Expect(t, 2, "error: no")
}

func TestHelpNamesTheKubectlPlugin(t *testing.T) {
	var help strings.Builder
	root := cli.NewRoot("/usr/local/bin/kubectl-stagecrew")
	root.SetOut(&help)
	cli.Run(t.Context(), root, []string{"--help"})
	for _, want := range []string{"  kubectl stagecrew [command]", "  kubectl stagecrew dev --demo"} {
		if !strings.Contains(help.String(), want) {
			t.Errorf("no %q in\n%s", want, &help)
		}
	}
}

func TestNoFormatLetsTextSteerATerminal(t *testing.T) {
	const hostile = "a\x1b[2J\u009b\u202e\x7f\r\nnull 🚀"
	printing := program(func(cmd *cobra.Command) error {
		value := cli.Message(&contentv1.Child{Tag: hostile, DisplayName: "true", Description: "no"})
		return cli.Print(cmd, value, func(out *cli.Printer) { out.Table("", cli.Table{{hostile, "b"}}) })
	})
	for format, decode := range map[string]func([]byte, any) error{cli.Text: nil, cli.JSON: json.Unmarshal, cli.YAML: yaml.Unmarshal} {
		output := printing.Run(t, "try", "-o", format).Stdout
		if output == "" || strings.ContainsFunc(output, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
			t.Errorf("%s: got %q", format, output)
		}
		var got map[string]any
		if decode != nil && (decode([]byte(output), &got) != nil || got["tag"] != hostile || got["displayName"] != "true") {
			t.Errorf("%s changed the text: %q", format, output)
		}
	}
}

func TestConnectionFlags(t *testing.T) {
	connecting := clitest.Program(func() []*cobra.Command {
		var c cli.Connection
		cmd := &cobra.Command{Use: "try", RunE: func(cmd *cobra.Command, _ []string) error {
			if err := c.Resolve(cmd); err != nil {
				return err
			}
			conn, err := c.Dial(c.Addr) // It connects only when called, which is never.
			if err != nil {
				return err
			}
			cli.Stdout(cmd).Linef("%s %s %s", c.Addr, c.CatalogAddr, c.Game)
			return conn.Close()
		}}
		c.AddFlags(cmd)
		return []*cobra.Command{cmd}
	})
	try := func(flags string) clitest.Result { return connecting.Run(t, strings.Fields("try "+flags)...) }

	try("").Expect(t, 0, "127.0.0.1:7400 127.0.0.1:7400 default")
	t.Setenv("STAGECREW_GAME", "moon")
	t.Setenv("STAGECREW_CATALOG_ADDR", "localhost:1")
	t.Setenv("STAGECREW_TOKEN", "secret")
	try("").Expect(t, 0, "127.0.0.1:7400 localhost:1 moon")
	try("-n mars").Expect(t, 0, "mars")
	try("-n mars --game venus").Expect(t, 2, "different games")
	try("--game Mars").Expect(t, 2, "not valid")
	try("--addr http://localhost:7400").Expect(t, 2, "must be host:port")
	try("--addr stagecrew.invalid:7400").Expect(t, 2, "plain text")
	try("--addr stagecrew.invalid:7400 --tls").Expect(t, 0, "moon")
	try("--addr stagecrew.invalid:7400 --insecure").Expect(t, 0, "moon")
	try("--token-file absent").Expect(t, 1, "absent")
	if help := try("--help").Stdout; strings.Contains(help, "secret") {
		t.Error("the help shows the token")
	}
	t.Setenv("STAGECREW_TLS", "perhaps")
	try("").Expect(t, 2, "STAGECREW_TLS must be a valid bool")
}
