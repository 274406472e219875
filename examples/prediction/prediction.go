// Package prediction shows client-side prediction and reconciliation on the SDK.
//
// A player should not wait a round trip to see their own step. So the client applies each input at
// once, and keeps it. When the server's state arrives, it comes with the number of the last input that
// went into it: the client starts from that state and applies the later inputs again. If both sides
// agree nothing visibly changes, and if not, the server has won.
package prediction

import (
	"slices"

	"github.com/stagecrew/stagecrew/sdk"
)

// Move is an input: one step along the X axis.
type Move byte

// The moves.
const (
	Left  Move = 'l'
	Right Move = 'r'
)

// step is the rule of movement, which server and client share.
func step(at sdk.Vector, move Move) sdk.Vector {
	switch move {
	case Left:
		at.X--
	case Right:
		at.X++
	}
	return at
}

// Simulate is one tick of the server. Only the server knows of the wall, so clients mispredict there.
func Simulate(world *sdk.World, wall float64) {
	for _, input := range world.Inputs() {
		avatar, ok := world.Object(world.View(input.Member).Viewpoint)
		if !ok || len(input.Data) != 1 {
			continue
		}
		if next := step(avatar.Position, Move(input.Data[0])); next.X < wall {
			world.SetPosition(avatar.ID, next)
		}
	}
	// This acknowledges the inputs together with their result, even those that the wall stopped.
	world.Flush()
}

// Player predicts the position of the object that a client sees from.
type Player struct {
	Mirror  *sdk.Mirror
	pending []sentMove // not yet in the server's state, oldest first
}

type sentMove struct {
	number uint64
	move   Move
}

// Move sends a move, which shows in Position at once.
func (p *Player) Move(move Move) error {
	number, err := p.Mirror.SendInput([]byte{byte(move)})
	if err == nil {
		p.pending = append(p.pending, sentMove{number, move})
	}
	return err
}

// Position says where to draw the player, if the server has placed them yet. Call it after Poll.
func (p *Player) Position() (sdk.Vector, bool) {
	p.pending = slices.DeleteFunc(p.pending, func(m sentMove) bool { return m.number <= p.Mirror.Acknowledged() })
	avatar := p.Mirror.Viewpoint()
	if avatar == nil {
		return sdk.Vector{}, false
	}
	// The newest pose, not the smooth one, is the result of the acknowledged input.
	at := avatar.Pose().Position
	for _, m := range p.pending {
		at = step(at, m.move)
	}
	return at, true
}
