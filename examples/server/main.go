// Server is a minimal game server for the example game. Run `stagecrew dev` first, and then a client or two.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/stagecrew/stagecrew/examples/game"
	contentv1 "github.com/stagecrew/stagecrew/gen/stagecrew/content/v1"
	sessionv1 "github.com/stagecrew/stagecrew/gen/stagecrew/session/v1"
	"github.com/stagecrew/stagecrew/sdk"
)

func main() {
	address := flag.String("addr", "127.0.0.1:7400", "the cluster's address")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	cluster, err := sdk.Connect(sdk.Config{Address: *address})
	check(err)
	defer cluster.Close()
	check(cluster.Publish(ctx, game.Files))

	install, err := sdk.LoadInstall(sdk.InstallConfig{FS: game.Files, GameVersion: "1.1.0", Paths: []string{"packs", "builds/moonhaul-1.1.0.yaml"}})
	check(err)
	runner := sdk.NewRunner(install, sdk.RunnerConfig{Stages: map[string]sdk.StageFunc{sdk.AnyKind: begin}})
	world := sdk.NewWorld(sdk.WorldConfig{})
	authority, err := cluster.Create(ctx, runner, sdk.SessionConfig{Name: "example", World: world, Start: &contentv1.StartOptions{Map: "Crater"}})
	check(err)

	authority.OnJoin(func(member *sessionv1.Member) {
		avatar := world.Spawn(sdk.Object{Type: "player", Owner: member.Id, Properties: map[string]any{"name": member.Id}})
		world.SetView(member.Id, sdk.View{Viewpoint: avatar})
	})
	authority.OnDeparture(func(gone *sessionv1.Departure) { world.Delete(world.View(gone.Member).Viewpoint) })
	for tick := time.Tick(time.Second / 30); ctx.Err() == nil && authority.Err() == nil; <-tick {
		for _, input := range world.Inputs() {
			if avatar, ok := world.Object(world.View(input.Member).Viewpoint); ok && string(input.Data) == "step" {
				world.SetPosition(avatar.ID, sdk.Vector{X: avatar.Position.X + 1})
			}
		}
		world.Flush()
	}
	check(authority.Err())
	check(authority.End(context.Background(), "the server was stopped"))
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
