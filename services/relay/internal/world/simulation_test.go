package world

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	contentv1 "github.com/stagecrew/stagecrew/gen/stagecrew/content/v1"
	relayv1 "github.com/stagecrew/stagecrew/gen/stagecrew/relay/v1"
	"github.com/stagecrew/stagecrew/internal/pose"
	"github.com/stagecrew/stagecrew/internal/wire"
)

var seeds = flag.Int("seeds", 40, "how many seeds the simulation runs")

// TestSimulation plays random histories on a fake clock, and holds every frame to the twin: see witness_test.go.
func TestSimulation(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { newSimulation(t, uint64(seed)).run() })
	}
}

type simulation struct {
	*testing.T
	*rand.Rand
	world *World
	types []*contentv1.ObjectType
	twin  twin
	now   time.Duration
	tick  uint64
	// spread is the size of the place, and ids that of the cast. Few ids mean that they are often used again.
	spread float64
	ids    uint64
	// upheaval is how often an operation is something other than a small change.
	upheaval float64

	witnesses []*witness
	batch     []operation
	events    []twinEvent
	serial    int64
}

func newSimulation(t *testing.T, seed uint64) *simulation {
	s := &simulation{T: t, Rand: rand.New(rand.NewPCG(seed, 0)), world: New(Limits{}), types: testTypes(t), twin: twin{}}
	s.spread, s.ids, s.upheaval = pick(s, 20.0, 100, 300), pick[uint64](s, 8, 30, 60), pick(s, 0.03, 0.2, 0.6)
	s.world.frameBytes = pick(s, fullFrame, fullFrame, 40)
	s.world.SetTypes(s.types)
	s.world.Adopt()
	for i := range 4 {
		encoding := []relayv1.Encoding{wire.Plain, wire.Compact}[min(i, 1)]
		s.witnesses = append(s.witnesses, &witness{simulation: s, member: &twinMember{id: fmt.Sprint("member", i)}, encoding: encoding, mirror: wire.NewMirror()})
	}
	return s
}

func pick[T any](s *simulation, from ...T) T { return from[s.IntN(len(from))] }

func (s *simulation) chance(p float64) bool { return s.Float64() < p }

func (s *simulation) run() {
	for range s.ids {
		s.spawn()
	}
	for _, w := range s.witnesses {
		s.direct(w.member, s.someObject().ident())
	}
	s.send(false)
	for range 4 {
		for range 60 {
			s.step()
		}
		s.quieten()
	}
	s.checkNothingLeaks()
}

func (s *simulation) step() {
	s.pass(pick[time.Duration](s, 0, 10, 33, 33, 33, 40, 90, 400)*millisecond, s.chance(0.5))
	for _, w := range s.witnesses {
		w.act()
	}
	switch {
	case s.chance(0.01):
		s.redefine()
	case s.chance(0.01):
		s.replace()
	default:
		for range s.IntN(12) {
			s.operate()
		}
		s.send(false)
	}
	for _, w := range s.witnesses {
		w.serve()
	}
}

// pass lets time go by, serving viewers when they ask if punctual.
func (s *simulation) pass(d time.Duration, punctual bool) {
	end := s.now + d
	for punctual && s.now < end {
		next := end
		for _, w := range s.witnesses {
			if w.viewer != nil && w.stall == 0 {
				if at, ok := w.viewer.Next(); ok {
					next = min(next, max(at, s.now))
				}
			}
		}
		s.now = next
		for _, w := range s.witnesses {
			w.serve()
		}
	}
	s.now = end
}

func (s *simulation) quieten() {
	for _, w := range s.witnesses {
		if w.stall = 0; w.viewer == nil {
			w.connect()
		}
	}
	s.pass(time.Minute, true)
	for _, w := range s.witnesses {
		w.serve()
		w.checkConverged()
	}
}

func (s *simulation) send(commit bool) {
	s.tick++
	batch := &relayv1.Batch{Tick: s.tick, TimeMicros: s.now.Microseconds(), Operations: s.batch, Commit: commit}
	if report := s.world.Apply(batch, s.now); report != nil {
		s.Fatalf("tick %d: %v", s.tick, report)
	}
	for _, w := range s.witnesses {
		w.expectEvents(s.events)
	}
	s.batch, s.events = nil, nil
}

// someObject returns an object, or sometimes nil.
func (s *simulation) someObject() *twinObject { return s.twin[1+s.Uint64N(s.ids)] }

func (s *simulation) someVec(scale float64) pose.Vec {
	return pose.Vec{X: s.NormFloat64(), Y: s.NormFloat64(), Z: s.NormFloat64()}.Scale(scale / 2)
}

func (s *simulation) somePose() pose.Pose {
	return pose.Pose{Position: s.someVec(s.spread * pick(s, 0.05, 1, 1)), Rotation: pick(s, pose.Identity, pose.FromEulerYXZ(s.someVec(4)))}
}

func (s *simulation) someOwner() string {
	return pick(s, "", "", "", pick(s, s.witnesses...).member.id)
}

func (s *simulation) someTeam() string { return pick(s, "", "red", "red", "blue") }

func (s *simulation) someValues(o *twinObject, n int) map[string]*relayv1.Value {
	values := map[string]*relayv1.Value{}
	for range n {
		if name := pick(s, pick(s, o.definition.GetChannels()...).GetProperties()...); name != "position" && name != "rotation" {
			s.serial++
			o.values[name], o.ticks[name], values[name] = s.serial, s.tick+1, number(s.serial)
		}
	}
	return values
}

func (s *simulation) spawn() {
	id := 1 + s.Uint64N(s.ids)
	if s.twin[id] != nil {
		return
	}
	o := &twinObject{id: id, definition: pick(s, s.types...), owner: s.someOwner(), team: s.someTeam(), values: map[string]int64{}, ticks: map[string]uint64{}}
	o.attach(pick(s, nil, s.someObject()), s.somePose(), s.tick+1)
	if o.definition.GetName() == "planet" && o.parent == nil {
		o.pose.Position = s.someVec(pick(s, 1e3, 3e9))
	}
	s.someValues(o, s.IntN(4))
	s.twin[id] = o
	s.batch = append(s.batch, o.spawn())
}

func (o *twinObject) spawn() operation {
	values := map[string]*relayv1.Value{}
	for name, n := range o.values {
		values[name] = number(n)
	}
	return spawnOf(&relayv1.Object{
		Id: o.id, Type: o.definition.GetName(), Parent: o.parent.ident(), Owner: o.owner, Team: o.team, Properties: values,
		Position: wire.VectorProto(o.pose.Position), Rotation: wire.QuaternionProto(o.pose.Rotation),
	})
}

func (s *simulation) direct(m *twinMember, viewpoint uint64) {
	m.viewpoint = viewpoint
	s.batch = append(s.batch, memberOf(&relayv1.Member{
		Id: m.id, Viewpoint: new(m.viewpoint), Team: new(m.team), BytesPerSecond: new(m.budget), LastInput: new(m.lastInput),
	}))
}

func (s *simulation) operate() {
	m := pick(s, s.witnesses...).member
	o := pick(s, s.someObject(), s.someObject(), s.twin[m.viewpoint])
	switch {
	case o == nil:
		s.spawn()
	case s.chance(s.upheaval):
		s.upheave(o, m)
	case s.chance(0.02):
		s.serial++
		e := pick(s, twinEvent{object: o}, twinEvent{object: o, member: m.id}, twinEvent{member: m.id})
		e.name = fmt.Sprint(s.serial)
		s.events, s.batch = append(s.events, e), append(s.batch, announce(e.name, e.object.ident(), e.member, nil))
	default:
		update := &relayv1.Update{Id: o.id, Properties: s.someValues(o, pick(s, 0, 0, 1, 2))}
		if s.chance(0.8) {
			o.pose.Position, o.ticks[""] = o.pose.Position.Add(s.someVec(pick(s, 1e-4, 0.3, 5, 5, 30))), s.tick+1
			update.Position = wire.VectorProto(o.pose.Position)
		}
		if s.chance(0.2) {
			o.pose.Rotation, o.ticks[""] = o.pose.Rotation.Mul(pose.FromEulerYXZ(s.someVec(pick(s, 0.05, 2)))).Normalize(), s.tick+1
			update.Rotation = wire.QuaternionProto(o.pose.Rotation)
		}
		s.batch = append(s.batch, updateOf(update))
	}
}

func (s *simulation) upheave(o *twinObject, m *twinMember) {
	switch parent := s.someObject(); s.IntN(8) {
	case 0:
		descendants := s.chance(0.2)
		s.twin.remove(o, descendants, s.tick+1)
		s.batch = append(s.batch, remove(o.id, descendants))
	case 1:
		o.owner, o.team = s.someOwner(), s.someTeam()
		s.batch = append(s.batch, updateOf(&relayv1.Update{Id: o.id, Owner: new(o.owner), Team: new(o.team)}))
	case 2:
		m.team, m.budget = s.someTeam(), pick[uint32](s, 0, 0, 0, 500)
		s.direct(m, pick(s, m.viewpoint, o.id, o.id, parent.ident()))
	case 3:
		m.lastInput++
		s.direct(m, m.viewpoint)
	case 4, 5:
		if !parent.under(o) {
			o.attach(parent, o.relativeTo(parent), s.tick+1)
			s.batch = append(s.batch, reparent(o.id, parent.ident()))
		}
	default:
		if !parent.under(o) {
			o.attach(parent, s.somePose(), s.tick+1)
			s.batch = append(s.batch, reparentOf(&relayv1.Reparent{
				Id: o.id, Parent: parent.ident(), Position: wire.VectorProto(o.pose.Position), Rotation: wire.QuaternionProto(o.pose.Rotation),
			}))
		}
	}
}

// redefine changes a type, as a new chain may. Its objects become new ones.
func (s *simulation) redefine() {
	i := s.IntN(len(s.types))
	old := s.types[i]
	s.types[i] = proto.CloneOf(old)
	s.types[i].Priority++
	s.types[i].Precision = pick(s, 0.001, 0.1)
	if c := pick(s, s.types[i].GetChannels()...); c.Distance != nil {
		c.Distance = new(c.GetDistance() * pick(s, 0.5, 2))
	}
	s.world.SetTypes(s.types)
	for _, o := range s.twin.sorted() {
		if o.definition == old {
			successor := *o
			successor.definition, successor.ticks, s.twin[o.id] = s.types[i], map[string]uint64{}, &successor
			for _, child := range s.twin {
				if child.parent == o {
					child.attach(&successor, child.pose, 0)
				}
			}
		}
	}
}

// replace has a new authority send, over several batches, a world that has moved on.
func (s *simulation) replace() {
	s.world.Replace()
	for _, o := range s.twin.sorted() {
		clear(o.ticks) // what differs takes the commit's tick
		switch parent := s.someObject(); {
		case s.chance(0.1):
			s.twin.remove(o, false, 0)
		case s.chance(0.2) && !parent.under(o):
			o.attach(parent, s.somePose(), 0)
		}
	}
	for sent := map[*twinObject]bool{nil: true}; len(sent) <= len(s.twin); s.send(false) {
		for _, o := range s.twin.sorted() {
			if !sent[o] && sent[o.parent] {
				sent[o], s.batch = true, append(s.batch, o.spawn())
			}
		}
	}
	for _, w := range s.witnesses {
		s.direct(w.member, w.member.viewpoint)
	}
	s.send(true)
}

func (s *simulation) checkNothingLeaks() {
	for _, o := range s.twin.sorted() {
		s.twin.remove(o, false, s.tick+1)
		s.batch = append(s.batch, remove(o.id, false))
	}
	s.send(false)
	s.quieten()
	for _, v := range s.world.viewers {
		if held := len(v.allPairs()) + len(v.vantages[1:]) + len(v.backlog) + len(v.ghosts) + v.known + v.eventBytes; held > 0 {
			s.Errorf("in an empty world %s still holds %d things: %+v", v.member.id, held, v)
		}
	}
	if w := s.world; len(w.freeHandles) != int(w.lastHandle) || len(w.everywhere) > 0 {
		s.Errorf("an empty world has %d of %d handles free, and %d audiences", len(w.freeHandles), w.lastHandle, len(w.everywhere))
	}
}
