package sdk

import (
	"cmp"
	"fmt"
	"log/slog"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/time/rate"

	relayv1 "github.com/stagecrew/stagecrew/gen/stagecrew/relay/v1"
)

// maxProblems is how many problems one Flush returns. Those beyond are counted in a last one.
const maxProblems = 200

// WorldConfig tunes a [World]. The zero value suits most games.
type WorldConfig struct {
	// ManualAcknowledge is for a game that keeps inputs for a later tick, and so calls
	// [World.Acknowledge] itself. Otherwise taking an input acknowledges it.
	ManualAcknowledge bool
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// World is the authority's state of every object. Set whatever is true, as often as is convenient,
// and call [World.Flush] at the end of each tick: only what has changed is sent. No method waits for
// the network, and all work without a session, so the same code runs a standalone game.
//
// A bad operation changes nothing, and is among the problems that Flush returns.
type World struct {
	config  WorldConfig
	started time.Time
	logRate rate.Sometimes

	mu      sync.Mutex
	objects map[uint64]*object
	lastID  uint64
	members map[string]*memberState
	// departed are recent members, whose last inputs may yet be taken and must not bring them back.
	departed map[string]bool
	tick     uint64
	// operations are this tick's, in order. While there are none, objects and members
	// are exactly as the last Flush left them, and may be sent whole.
	operations []*relayv1.Operation
	updated    []*object // those whose update is not nil
	revision   int64     // the decision whose object types the world needs

	held     bool    // an authority carries the world
	uplink   *uplink // nil while no relay is attached
	inputs   []Input
	problems []Problem
	// What did not fit since the last Flush.
	lostInputs, lostProblems int
}

// Problem is something that was left out of the world, here or by the relay.
type Problem struct {
	// Reason says why an operation was skipped. It is unspecified for any other problem.
	Reason relayv1.SkipReason
	// Object is the one that the operation named, if any.
	Object uint64
	// Type and Property name a property that does not travel, because no channel declares it.
	Type, Property string
	// Message says it all as a sentence.
	Message string
}

// NewWorld returns an empty world.
func NewWorld(config WorldConfig) *World {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	return &World{
		config: config, started: time.Now(), logRate: rate.Sometimes{First: 20, Interval: time.Second},
		objects: map[uint64]*object{}, members: map[string]*memberState{}, departed: map[string]bool{},
	}
}

// Flush ends a tick: its changes go to the relay as one batch, which is applied whole.
// It returns the problems found since the last Flush, which are logged too.
//
// Changes of over 3 MiB, as when a level loads, go as several batches, in order, and a member may get a frame
// between them. Inputs are then acknowledged at the end. The world that is sent on attaching
// to a relay takes effect all at once, whatever its size.
func (w *World) Flush() []Problem {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tick++
	w.sendLocked(w.operations)
	if w.held && w.uplink == nil {
		w.noteLostEvents()
	}
	w.operations = nil
	for _, o := range w.updated {
		o.update = nil
	}
	w.updated = w.updated[:0]

	if w.lostInputs > 0 {
		w.note(Problem{Message: fmt.Sprintf("%d inputs were dropped: take them with World.Inputs every tick", w.lostInputs)})
	}
	problems := w.problems
	if w.lostProblems > 0 {
		problems = append(problems, Problem{Message: fmt.Sprintf("there were %d more problems", w.lostProblems)})
	}
	w.problems, w.lostInputs, w.lostProblems = nil, 0, 0
	return problems
}

// Tick returns the number of the last tick that was flushed. It carries on from a predecessor's.
func (w *World) Tick() uint64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.tick
}

// Event is a one-shot message from the authority. Events arrive in order and are never replayed:
// one that is emitted while the relay is out of reach is lost, and is a [Problem]. Nor is one kept for a
// member who is not connected, as is usual when [Authority.OnJoin] is called.
type Event struct {
	Name string
	// Object sends it to those who see that object.
	Object uint64
	// Member sends it to one member; with an Object too, only if they see it. A client finds it empty.
	Member string
	// Value is anything that a property can be.
	Value any
}

// Emit sends an event with this tick.
func (w *World) Emit(event Event) {
	value, err := encodeValue(event.Value, 0)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.skip(relayv1.SkipReason_SKIP_REASON_MALFORMED, event.Object, "the event %q: %v", event.Name, err)
	} else if w.isText(event.Object, event.Name, event.Member) {
		w.record(&relayv1.Operation{Kind: &relayv1.Operation_Event{Event: &relayv1.Event{
			Name: event.Name, Object: event.Object, Member: event.Member, Value: value,
		}}})
	}
}

func (w *World) noteLostEvents() {
	for _, operation := range w.operations {
		if event := operation.GetEvent(); event != nil {
			w.note(Problem{Object: event.GetObject(), Message: fmt.Sprintf("the event %q is lost: the relay is out of reach", event.GetName())})
		}
	}
}

func (w *World) record(operation *relayv1.Operation) {
	w.operations = append(w.operations, operation)
}

// isText keeps out what protobuf would refuse to send, and with it the rest of its batch.
func (w *World) isText(id uint64, texts ...string) bool {
	for _, text := range texts {
		if !utf8.ValidString(text) {
			w.skip(relayv1.SkipReason_SKIP_REASON_MALFORMED, id, "%q is not UTF-8", text)
			return false
		}
	}
	return true
}

func (w *World) skip(reason relayv1.SkipReason, id uint64, format string, args ...any) {
	w.note(Problem{Reason: reason, Object: id, Message: fmt.Sprintf(format, args...)})
}

func (w *World) note(problem Problem) {
	w.logRate.Do(func() { w.config.Logger.Warn("something was left out of the world", "problem", problem.Message) })
	if len(w.problems) < maxProblems {
		w.problems = append(w.problems, problem)
	} else {
		w.lostProblems++
	}
}

func (w *World) noteReport(report *relayv1.Report) {
	for _, skipped := range report.GetSkipped() {
		w.note(Problem{Reason: skipped.GetReason(), Object: skipped.GetObject(), Message: skipped.GetMessage()})
	}
	w.lostProblems += max(0, int(report.GetTotalSkipped())-len(report.GetSkipped()))
	for _, u := range report.GetUndeclared() {
		w.note(Problem{Type: u.GetType(), Property: u.GetProperty(), Message: fmt.Sprintf(
			"the property %q does not travel: list it in a channel of the object type %q", u.GetProperty(), u.GetType())})
	}
}

// now is the wall clock made monotonic, so that a successor's time carries on from about the same place.
func (w *World) now() int64 {
	return w.started.UnixMicro() + time.Since(w.started).Microseconds()
}

func (w *World) setRevision(revision int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.revision = revision
}
