package world

import "math"

// A large world does not fit the cache, so a viewer's own state is cold each time that it gets a frame, and
// code that branches on what it reads waits for one miss after another. The functions here read ahead, in loops
// with nothing to mispredict, so that the processor fetches many lines at once. They change no result.

// edgesPerLine is how many edges fit a cache line.
const edgesPerLine = 3

// warmViewer reads what look and sweep are about to.
func (v *Viewer) warmViewer() {
	var sum uint64
	for _, at := range v.vantages {
		sum += at.survey + uint64(len(at.resting.edges))
	}
	// A long list streams in by itself.
	for i := range v.trackers[:min(len(v.trackers), 32)] {
		sum += v.trackers[i].poseVersion + uint64(v.trackers[i].interval)
	}
	for _, at := range v.vantages[1:] {
		sum += at.object.poseVersion + uint64(at.object.units.X)
	}
	for _, at := range v.vantages {
		for i := 0; i < len(at.resting.edges); i += edgesPerLine {
			sum += uint64(at.resting.edges[i].spot)
		}
	}
	v.world.frame.warmth = sum
}

// warmObjects reads what tracking and evaluating some objects will.
func (w *World) warmObjects(objects []*object) {
	var sum uint64
	for _, o := range objects {
		sum += o.poseVersion + uint64(o.units.X) + uint64(o.watchers.resting) + math.Float64bits(o.site.reach) + uint64(len(o.owner)+len(o.properties))
	}
	for _, o := range objects {
		if list := o.watchers.list; len(list) > 0 && list[0].viewer != list[len(list)/2].viewer && list[len(list)-1].pair != nil {
			sum++
		}
	}
	w.frame.warmth = sum
}

// warmPairs does the same for the objects of some pairs.
func (w *World) warmPairs(pairs []*pair) {
	objects := w.frame.found
	for _, p := range pairs {
		objects = append(objects, p.object)
	}
	w.warmObjects(objects)
	w.frame.found = emptied(objects)
}
