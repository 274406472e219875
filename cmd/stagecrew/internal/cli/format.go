package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// The values of -o. Every command has Text and JSON.
const (
	Text = "text"
	JSON = "json"
	YAML = "yaml"
	Dot  = "dot"
)

const (
	formatFlag        = "output"
	formatsAnnotation = "stagecrew.dev/formats"
)

// AddFormat lets a command take one more value of -o.
func AddFormat(cmd *cobra.Command, format string) {
	cmd.Annotations = map[string]string{formatsAnnotation: format}
	cmd.Flags().StringP(formatFlag, "o", Text, "output format: text, json or "+format)
	_ = cmd.RegisterFlagCompletionFunc(formatFlag, cobra.FixedCompletions(formats(cmd), cobra.ShellCompDirectiveNoFileComp))
}

// Format is the value of -o.
func Format(cmd *cobra.Command) string { return cmd.Flag(formatFlag).Value.String() }

func formats(cmd *cobra.Command) []string {
	return append([]string{Text, JSON}, strings.Fields(cmd.Annotations[formatsAnnotation])...)
}

func checkFormat(cmd *cobra.Command) error {
	if known := formats(cmd); !slices.Contains(known, Format(cmd)) {
		return Usagef("-o takes %s here, not %q", strings.Join(known, ", "), Format(cmd))
	}
	return nil
}

// Print writes a command's result: by calling text, or as value in JSON or YAML.
// Wrap protobuf messages in value with [Message] or [Messages].
func Print(cmd *cobra.Command, value any, text func(*Printer)) error {
	out := Stdout(cmd)
	switch Format(cmd) {
	case JSON:
		out.JSON(value)
	case YAML:
		out.yaml(value)
	default:
		text(out)
	}
	return out.Err()
}
