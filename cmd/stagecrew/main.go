// Stagecrew checks, explains and publishes a game's content, and operates its sessions.
// Installed as kubectl-stagecrew, it is also a kubectl plugin.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/stagecrew/stagecrew/cmd/stagecrew/internal/cli"
	"github.com/stagecrew/stagecrew/cmd/stagecrew/internal/cluster"
	"github.com/stagecrew/stagecrew/cmd/stagecrew/internal/dev"
	"github.com/stagecrew/stagecrew/cmd/stagecrew/internal/key"
	"github.com/stagecrew/stagecrew/cmd/stagecrew/internal/offline"
	"github.com/stagecrew/stagecrew/cmd/stagecrew/internal/webconsole"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once, unless it is the echo that timeout(1) sends to the whole group.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })

	root := cli.NewRoot(os.Args[0])
	cli.Add(root, cli.Running, dev.Command(), key.Command())
	cli.Add(root, cli.Offline, offline.Commands()...)
	cli.Add(root, cli.Cluster, cluster.Commands()...)
	cli.Add(root, cli.Cluster, webconsole.Command())
	os.Exit(cli.Run(ctx, root, os.Args[1:]))
}
