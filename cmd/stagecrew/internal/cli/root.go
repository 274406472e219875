// Package cli is what the commands share: the root, exit codes, output and the flags that reach a cluster.
//
// Results go to standard output and problems to standard error. Whatever is written through this
// package is safe for a terminal, whoever chose the text.
package cli

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

// Group is a heading in the root's help.
type Group string

// The groups, in the order of the help.
const (
	Running Group = "Running Stagecrew:"
	Offline Group = "Working with files:"
	Cluster Group = "Working with a cluster:"
)

// NewRoot makes the root command. Program is the path by which the binary was started.
func NewRoot(program string) *cobra.Command {
	root := &cobra.Command{
		Use:   "stagecrew",
		Short: "Check, publish and operate a game's experiences",
		Long: `Stagecrew decides what each session of a game runs, who can play in it, and who hears about which object.

Every command takes -o json. It exits 0 on success, 1 on a refusal, a mismatch or lint errors, and 2 on wrong usage.`,
		Example: `  stagecrew dev --demo
  stagecrew new pack my-game
  stagecrew tree -f my-game`,
		Version:       version().Version,
		SilenceErrors: true,
		SilenceUsage:  true,

		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return checkFormat(cmd) },
	}
	if strings.HasPrefix(filepath.Base(program), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl stagecrew"}
	}
	root.PersistentFlags().StringP(formatFlag, "o", Text, "output format: text or json")
	_ = root.RegisterFlagCompletionFunc(formatFlag, func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		return formats(cmd), cobra.ShellCompDirectiveNoFileComp
	})
	root.AddCommand(versionCommand())
	return root
}

// Add puts commands under a heading of the root's help.
func Add(root *cobra.Command, group Group, commands ...*cobra.Command) {
	if !root.ContainsGroup(string(group)) {
		root.AddGroup(&cobra.Group{ID: string(group), Title: string(group)})
	}
	for _, cmd := range commands {
		cmd.GroupID = string(group)
		root.AddCommand(cmd)
	}
}
