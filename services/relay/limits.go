package relay

import (
	"cmp"
	"fmt"
	"time"

	"github.com/stagecrew/stagecrew/services/relay/internal/hub"
	"github.com/stagecrew/stagecrew/services/relay/internal/world"
)

// Limits bound what one session or stream may cost. A zero field has its value in [DefaultLimits].
type Limits struct {
	// Objects and Members are the most in a session's world, and Depth its longest chain of parents.
	Objects, Members, Depth int
	// PropertyBytes is the size of the largest value, ObjectBytes of all of an object's together, and
	// WorldBytes of all of a session's.
	PropertyBytes, ObjectBytes, WorldBytes int
	// EventQueueBytes is how much of events may wait for a client before it is dropped.
	EventQueueBytes int

	// InputBytes is the size of the largest input, and InputsPerSecond the most from one member.
	InputBytes, InputsPerSecond int
	// InputQueueBytes is how much of a session's inputs may wait for its authority. One member may
	// fill a sixteenth of it. Past either, new inputs are dropped.
	InputQueueBytes int

	// WaitingStreams is how many new streams may have yet to send a ticket. Past it, the oldest is closed.
	WaitingStreams int
	// TicketTimeout is how long a new stream has to send its ticket.
	TicketTimeout time.Duration
	// AssignmentWait is how long a ticket or a batch waits for the relay to hear of what it names.
	AssignmentWait time.Duration
	// StallTimeout is how long a stream may accept nothing before it is dropped.
	StallTimeout time.Duration
}

// DefaultLimits gives the limits of a relay that is told no others.
func DefaultLimits() Limits {
	return Limits{
		Objects:         1_000_000,
		Members:         10_000,
		Depth:           64,
		PropertyBytes:   64 << 10,
		ObjectBytes:     1 << 20,
		WorldBytes:      512 << 20,
		EventQueueBytes: 1 << 20,
		InputBytes:      4 << 10,
		InputsPerSecond: 240,
		InputQueueBytes: 16 << 20,
		WaitingStreams:  2_000,
		TicketTimeout:   10 * time.Second,
		AssignmentWait:  2 * time.Second,
		StallTimeout:    10 * time.Second,
	}
}

func (l Limits) forHub() (hub.Limits, error) {
	if min(l.Objects, l.Members, l.Depth, l.PropertyBytes, l.ObjectBytes, l.WorldBytes, l.EventQueueBytes,
		l.InputBytes, l.InputsPerSecond, l.InputQueueBytes, l.WaitingStreams) < 0 || min(l.TicketTimeout, l.AssignmentWait, l.StallTimeout) < 0 {
		return hub.Limits{}, fmt.Errorf("no limit may be negative: %+v", l)
	}
	d := DefaultLimits()
	return hub.Limits{
		World: world.Limits{
			Objects:       cmp.Or(l.Objects, d.Objects),
			Members:       cmp.Or(l.Members, d.Members),
			Depth:         cmp.Or(l.Depth, d.Depth),
			PropertyBytes: cmp.Or(l.PropertyBytes, d.PropertyBytes),
			ObjectBytes:   cmp.Or(l.ObjectBytes, d.ObjectBytes),
			WorldBytes:    cmp.Or(l.WorldBytes, d.WorldBytes),
			EventBytes:    cmp.Or(l.EventQueueBytes, d.EventQueueBytes),
		},
		InputBytes:      cmp.Or(l.InputBytes, d.InputBytes),
		InputsPerSecond: cmp.Or(l.InputsPerSecond, d.InputsPerSecond),
		InputQueueBytes: cmp.Or(l.InputQueueBytes, d.InputQueueBytes),
		WaitingStreams:  cmp.Or(l.WaitingStreams, d.WaitingStreams),
		TicketTimeout:   cmp.Or(l.TicketTimeout, d.TicketTimeout),
		AssignmentWait:  cmp.Or(l.AssignmentWait, d.AssignmentWait),
		StallTimeout:    cmp.Or(l.StallTimeout, d.StallTimeout),
	}, nil
}
