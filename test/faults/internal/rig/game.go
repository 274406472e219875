package rig

import (
	"fmt"
	"maps"

	"github.com/stagecrew/stagecrew/sdk"
)

// The game is a planet with a clock on it, which counts steps, and a row of crates. At each step every crate
// moves, the oldest is deleted and another is spawned. So the clock says exactly what a whole world holds, and a
// successor needs nothing but the world to carry on.
const (
	planetID, clockID = 1, 2
	firstCrate        = 100
	crates            = 24
)

// NewWorld gives the game's world at step 0.
func NewWorld() *sdk.World {
	w := sdk.NewWorld(sdk.WorldConfig{Logger: Quiet})
	w.Spawn(sdk.Object{ID: planetID, Type: "planet"})
	w.Spawn(sdk.Object{ID: clockID, Type: "crate", Parent: planetID, Properties: map[string]any{"name": 0}})
	for id := range uint64(crates) {
		w.Spawn(crate(firstCrate+id, 0))
	}
	return w
}

func crate(id uint64, step int64) sdk.Object {
	return sdk.Object{
		ID: id, Type: "crate", Parent: planetID,
		Position:   sdk.Vector{X: float64(id % 50), Z: float64(step % 40)},
		Properties: map[string]any{"name": int64(id)},
	}
}

// Step reads a world's clock.
func Step(w *sdk.World) int64 {
	clock, _ := w.Object(clockID)
	step, _ := clock.Properties["name"].(int64)
	return step
}

// Advance makes the next step, without flushing it.
func Advance(w *sdk.World) {
	step := Step(w) + 1
	first := firstCrate + uint64(step)
	w.Set(clockID, "name", step)
	w.Delete(first - 1)
	for id := first; id < first+crates-1; id++ {
		w.SetPosition(id, crate(id, step).Position)
	}
	w.Spawn(crate(first+crates-1, step))
}

// Show has a member see all of the game.
func Show(w *sdk.World, member string) { w.SetView(member, sdk.View{Viewpoint: clockID}) }

// Whole reports whether a world holds all that its clock says, and nothing else.
func Whole(w *sdk.World) bool {
	got := picture{}
	for _, o := range w.Objects() {
		got.add(o.ID, o.Parent, o.Position, o.Properties["name"])
	}
	return maps.Equal(got, pictureAt(Step(w)))
}

// picture describes each object, to the precision that travels.
type picture map[uint64]string

func (p picture) add(id, parent uint64, at sdk.Vector, name any) {
	p[id] = fmt.Sprintf("%v in %d at %.3f", name, parent, at)
}

func pictureAt(step int64) picture {
	p := picture{}
	p.add(planetID, 0, sdk.Vector{}, nil)
	p.add(clockID, planetID, sdk.Vector{}, step)
	for i := range uint64(crates) {
		o := crate(firstCrate+uint64(step)+i, step)
		p.add(o.ID, o.Parent, o.Position, o.Properties["name"])
	}
	return p
}
