package world

import (
	"slices"

	"github.com/stagecrew/stagecrew/internal/pose"
	"github.com/stagecrew/stagecrew/services/relay/internal/space"
)

// vantage is a viewer's position in one frame.
type vantage struct {
	// position is space.Nowhere while the viewer has no viewpoint.
	position pose.Vec
	// odometer never understates how far position has travelled.
	odometer float64
	// survey is the viewer's when position was found; onPath says that the viewpoint was then below this frame.
	survey uint64
	onPath bool

	viewer *Viewer
	// pair is that of the object whose frame this is; nil for the world's.
	pair *pair
	at   int // in Viewer.vantages

	// resting holds the pairs here that are not awake. Nothing about resting[i] can change
	// before the odometer reads due[i], and no such reading is below soonest.
	resting []*pair
	due     []float64
	soonest float64

	// space is the frame itself while the viewer is near enough to look for objects in it, with a probe in each layer.
	space  *frame
	probes []*probe

	// Counts of the pairs that are bound here, of those that need their pose, and of those that the client has here.
	bound, needed, shown int
}

// probe is a viewer's place in a layer.
type probe struct {
	anchor pose.Vec
	layer  *layer
	place  space.Place[*Viewer]
}

// enter returns the vantage inside p's object.
func (v *Viewer) enter(p *pair) *vantage {
	if p.inside == nil {
		at := v.world.spare.vantages.get()
		*at = vantage{
			viewer: v, pair: p, at: len(v.vantages), position: space.Nowhere, survey: v.survey - 1,
			resting: at.resting, due: at.due, probes: at.probes,
		}
		p.inside, v.vantages = at, append(v.vantages, at)
		v.locate(at)
	}
	return p.inside
}

// vacate drops a vantage if nothing needs it.
func (v *Viewer) vacate(at *vantage) {
	p := at.pair
	if p == nil || at.bound > 0 || at.shown > 0 || at.space != nil {
		return
	}
	removeAt(&v.vantages, at.at).at = at.at
	p.inside, at.pair, at.viewer = nil, nil, nil
	v.world.spare.vantages.put(at)
	v.release(p)
}

// locateAll brings every vantage up to date: up from the viewpoint to the world's frame, and from that path
// down to all the others. So each distance is measured in the frame of the nearest common ancestor.
func (v *Viewer) locateAll() {
	v.survey++
	if v.eye == nil {
		v.vantages[0].moveTo(space.Nowhere, false)
	} else {
		position := v.eye.object.pose.Position
		at := v.eye.frame
		for ; at.pair != nil; at = at.pair.frame {
			at.moveTo(position, true)
			position = at.pair.object.pose.Apply(position)
		}
		at.moveTo(position, true)
	}
	for _, at := range v.vantages {
		v.locate(at)
	}
}

func (v *Viewer) locate(at *vantage) {
	if at.survey == v.survey {
		return
	}
	outer := at.pair.frame
	v.locate(outer)
	if outer.position == space.Nowhere {
		at.moveTo(space.Nowhere, false)
	} else {
		at.moveTo(at.pair.object.pose.Unapply(outer.position), false)
	}
}

func (at *vantage) moveTo(position pose.Vec, onPath bool) {
	at.survey, at.onPath = at.viewer.survey, onPath
	if position == at.position {
		return
	}
	// Gaining or losing a viewpoint is no journey: it makes the viewer rescan.
	if step := position.Dist(at.position); step < infinity {
		at.odometer = (at.odometer + step) * (1 + 0x1p-50)
	}
	at.position = position
}

// enqueueDue queues the resting pairs that the viewer may have come to, or left.
func (at *vantage) enqueueDue() {
	odometer, soonest := at.odometer, infinity
	if odometer <= at.soonest {
		return
	}
	for i, due := range at.due {
		if due < odometer {
			at.viewer.enqueue(at.resting[i])
		} else if due < soonest {
			soonest = due
		}
	}
	at.soonest = soonest
}

// search makes pairs for the objects that the viewer has come near.
func (at *vantage) search() {
	if at.space == nil || at.position == space.Nowhere {
		return
	}
	for n := len(at.probes); n < len(at.space.layers); n++ {
		// Probes beyond the length are left from earlier use.
		if at.probes = slices.Grow(at.probes, 1)[:n+1]; at.probes[n] == nil {
			at.probes[n] = new(probe)
		}
		*at.probes[n] = probe{anchor: space.Nowhere, layer: at.space.layers[n]}
	}
	v := at.viewer
	found := &v.world.frame.found
	for _, probe := range at.probes {
		if l := probe.layer; at.position.Dist2(probe.anchor) > square(l.skin) {
			*found = l.objects.AppendEntered(*found, probe.anchor, at.position, 0)
			for _, o := range *found {
				v.trackIn(at, o)
			}
			*found = emptied(*found)
			probe.anchor = at.position
			l.viewers.Put(&probe.place, v, probe.anchor, 0)
		}
	}
}

func (at *vantage) closeProbes() {
	for _, probe := range at.probes {
		probe.layer.viewers.Remove(&probe.place)
		probe.layer = nil
	}
	at.probes = at.probes[:0]
}

// addResting must be followed by an evaluation of the pair, which sets when it is due.
func (at *vantage) addResting(p *pair) {
	p.awake, p.at = false, int32(len(at.resting))
	at.resting, at.due = append(at.resting, p), append(at.due, infinity)
	p.object.resting++
}

func (at *vantage) removeResting(p *pair) {
	removeAt(&at.due, int(p.at))
	removeAt(&at.resting, int(p.at)).at = p.at
	p.object.resting--
}
