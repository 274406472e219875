// Package offline holds the commands that need only files.
package offline

import "github.com/spf13/cobra"

// Commands returns the offline commands.
func Commands() []*cobra.Command { return nil }
