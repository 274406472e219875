// Stagecrew checks, explains and publishes a game's content, and operates its sessions.
// Installed as kubectl-stagecrew, it is also a kubectl plugin.
package main

import (
	"context"
	"os"

	"github.com/stagecrew/stagecrew/cmd/stagecrew/internal/cli"
	"github.com/stagecrew/stagecrew/cmd/stagecrew/internal/cluster"
	"github.com/stagecrew/stagecrew/cmd/stagecrew/internal/dev"
	"github.com/stagecrew/stagecrew/cmd/stagecrew/internal/key"
	"github.com/stagecrew/stagecrew/cmd/stagecrew/internal/offline"
	"github.com/stagecrew/stagecrew/cmd/stagecrew/internal/webconsole"
)

func main() {
	root := cli.NewRoot(os.Args[0])
	cli.Add(root, cli.Running, dev.Command(), key.Command())
	cli.Add(root, cli.Offline, offline.Commands()...)
	cli.Add(root, cli.Cluster, cluster.Commands()...)
	cli.Add(root, cli.Cluster, webconsole.Command())
	os.Exit(cli.Run(context.Background(), root, os.Args[1:]))
}
