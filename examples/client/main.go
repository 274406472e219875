// Client is a minimal player of the example game. It joins examples/server, walks, and says what it sees.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/stagecrew/stagecrew/examples/game"
	"github.com/stagecrew/stagecrew/sdk"
)

func main() {
	address, name := flag.String("addr", "127.0.0.1:7400", "the cluster's address"), flag.String("name", "ada", "the player's name")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	cluster, err := sdk.Connect(sdk.Config{Address: *address})
	check(err)
	defer cluster.Close()
	// A real player is handed this by a matchmaker. A development cluster lets anybody ask.
	invitation, err := cluster.Invite(ctx, "example", *name, time.Minute)
	check(err)

	install, err := sdk.LoadInstall(sdk.InstallConfig{FS: game.Files, GameVersion: "1.1.0", Paths: []string{"packs", "builds/moonhaul-1.1.0.yaml"}})
	check(err)
	runner := sdk.NewRunner(install, sdk.RunnerConfig{Stages: map[string]sdk.StageFunc{sdk.AnyKind: begin}})
	runner.OnReady(sdk.PriorityNormal, func(e *sdk.Experience) { log.Printf("playing %s", e.Tag()) })
	mirror := sdk.NewMirror(sdk.MirrorConfig{
		OnEnter:  func(r *sdk.Replica) { log.Printf("%q comes into view", r.Get("name")) },
		OnUpdate: func(r *sdk.Replica, _ sdk.Update) { log.Printf("%q is at %v", r.Get("name"), r.WorldPose().Position) },
		OnLeave:  func(r *sdk.Replica) { log.Printf("%q is gone", r.Get("name")) },
	})
	client, err := cluster.Join(ctx, runner, sdk.JoinConfig{Invitation: invitation, Mirror: mirror})
	check(err)

	for frame := time.Tick(time.Second / 2); ctx.Err() == nil; <-frame {
		mirror.Poll()
		_, _ = mirror.SendInput([]byte("step")) // a step that cannot be sent is not taken
		check(client.Err())
	}
	check(client.Leave(context.Background()))
}

func begin(_ context.Context, stage sdk.Stage) (end func(), err error) {
	log.Printf("stage %d of %d: %s", stage.Number, stage.Total, stage.Name)
	return nil, nil
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
