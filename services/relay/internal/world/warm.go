package world

import "math"

// A large world does not fit the cache, so a viewer's own state is cold each time that it gets a frame, and
// code that branches on what it reads waits for one miss after another. The functions here read ahead, in loops
// with nothing to mispredict, so that the processor fetches many lines at once. They change no result:
// the sums mean nothing, and take one field from each line that is wanted.

// edgesPerLine is about how many edges fit a cache line.
const edgesPerLine = 2

// warmViewer reads what look and sweep are about to. That is at the end of a chain of pointers, so it also reads
// the earlier links for the next viewers: callers mostly ask them for frames in the order in which they connected.
func (v *Viewer) warmViewer() {
	w, sum := v.world, uint64(0)
	if ahead := w.viewers[v.at:]; len(ahead) > 3 {
		next := ahead[3]
		sum += next.version + next.survey + uint64(len(next.backlog)+len(next.events)+next.known+next.meter.bytes) + uint64(next.budget.rate)
		next = ahead[2]
		sum += next.member.viewpoint + uint64(next.vantages[0].at+next.vantages[len(next.vantages)-1].at)
		next = ahead[1]
		for _, at := range next.vantages {
			sum += at.survey + uint64(len(at.resting.edges)) + math.Float64bits(at.resting.leeway)
		}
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
			sum += uint64(math.Float32bits(at.resting.edges[i].x))
		}
	}
	w.frame.warmth = sum
}

// warmObjects reads what tracking and evaluating some objects will.
func (w *World) warmObjects(objects []*object) {
	var sum uint64
	for _, o := range objects {
		sum += o.poseVersion + uint64(o.units.X) + uint64(o.watchers.resting) + math.Float64bits(o.site.reach) + uint64(len(o.owner)+len(o.properties))
	}
	// Only tracking and freeing read the watchers, and those come many at a time.
	if len(objects) >= 8 {
		for _, o := range objects {
			if list := o.watchers.list; len(list) > 0 && list[0].viewer != list[len(list)/2].viewer && list[len(list)-1].pair != nil {
				sum++
			}
		}
	}
	w.frame.warmth = sum
}

// warmPairs does the same for the objects of some pairs.
func (w *World) warmPairs(pairs []*pair) {
	objects := w.frame.found
	for _, p := range pairs {
		if p.object != nil {
			objects = append(objects, p.object)
		}
	}
	w.warmObjects(objects)
	w.frame.found = emptied(objects)
}
