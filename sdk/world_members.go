package sdk

import (
	relayv1 "github.com/stagecrew/stagecrew/gen/stagecrew/relay/v1"
)

const (
	// maxQueuedInputs is how many inputs wait for the game. Newer ones are dropped, and counted in a problem.
	maxQueuedInputs = 1 << 16
	// maxDeparted is how many departures are remembered. Each matters only for a tick or two.
	maxDeparted = 1024
)

// View is what the authority says about one member's sight of the world.
type View struct {
	// Viewpoint is the object that the member sees from. With 0, or once it is deleted,
	// they get only the channels that have no distance.
	Viewpoint uint64
	// Team is the one whose Team channels they get.
	Team string
	// BytesPerSecond is their budget, or 0 for none. Near objects go first.
	BytesPerSecond uint32
}

// Input is something that a player did, for the authority to judge.
type Input struct {
	// Member is who sent it, on the relay's word.
	Member   string
	Sequence uint64
	Data     []byte
}

type memberState struct {
	view      View
	lastInput uint64 // the last that was acknowledged
}

// SetView says where a member sees from. They need not be connected yet.
func (w *World) SetView(member string, view View) {
	w.mu.Lock()
	defer w.mu.Unlock()
	viewpoint := w.objects[view.Viewpoint]
	if viewpoint == nil && view.Viewpoint != 0 {
		w.skip(relayv1.SkipReason_SKIP_REASON_UNKNOWN_OBJECT, view.Viewpoint, "there is no object %d for %q to see from", view.Viewpoint, member)
		return
	}
	if !w.isText(0, member, view.Team) {
		return
	}
	if viewpoint != nil {
		viewpoint.viewed = true
	}
	if state := w.member(member); state.view != view {
		state.view = view
		w.record(memberOperation(view.proto(member)))
	}
}

// View returns what was last set for a member, which is forgotten when they depart.
func (w *World) View(member string) View {
	w.mu.Lock()
	defer w.mu.Unlock()
	if state := w.members[member]; state != nil {
		return state.view
	}
	return View{}
}

// Inputs takes the inputs that have arrived: each member's in order, and at most once. Apply them
// before the next Flush, which tells their senders that the state is the result of them.
func (w *World) Inputs() []Input {
	w.mu.Lock()
	defer w.mu.Unlock()
	inputs := w.inputs
	w.inputs = nil
	if w.config.ManualAcknowledge {
		return inputs
	}
	newest := map[string]uint64{}
	for _, input := range inputs {
		newest[input.Member] = input.Sequence
	}
	for member, sequence := range newest {
		w.acknowledge(member, sequence)
	}
	return inputs
}

// Acknowledge says that this tick's state is the result of an input and of its sender's earlier
// ones. It is needed only with [WorldConfig.ManualAcknowledge].
func (w *World) Acknowledge(input Input) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.isText(0, input.Member) {
		w.acknowledge(input.Member, input.Sequence)
	}
}

func (w *World) acknowledge(member string, sequence uint64) {
	if w.departed[member] {
		return
	}
	w.member(member).lastInput = sequence
	w.record(memberOperation(&relayv1.Member{Id: member, LastInput: &sequence}))
}

func (w *World) queueInputs(inputs []*relayv1.MemberInput) {
	for _, input := range inputs {
		if len(w.inputs) < maxQueuedInputs {
			w.inputs = append(w.inputs, Input{Member: input.GetMember(), Sequence: input.GetSequence(), Data: input.GetData()})
		} else {
			w.lostInputs++
		}
	}
}

func (w *World) member(id string) *memberState {
	if w.members[id] == nil {
		w.members[id] = new(memberState)
	}
	return w.members[id]
}

// forget drops a member who has departed, as the relay does by itself.
func (w *World) forget(member string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.members, member)
	if len(w.departed) >= maxDeparted {
		clear(w.departed)
	}
	w.departed[member] = true
}

func (w *World) welcome(member string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.departed, member)
}

func (v View) proto(member string) *relayv1.Member {
	return &relayv1.Member{Id: member, Viewpoint: &v.Viewpoint, Team: &v.Team, BytesPerSecond: &v.BytesPerSecond}
}

func memberOperation(member *relayv1.Member) *relayv1.Operation {
	return &relayv1.Operation{Kind: &relayv1.Operation_Member{Member: member}}
}
