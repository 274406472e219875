package world

import (
	"math"
	"slices"

	"github.com/stagecrew/stagecrew/internal/pose"
	"github.com/stagecrew/stagecrew/services/relay/internal/space"
)

// resting holds the pairs in one frame whose objects are still. A moving viewer must keep checking those near
// the edge of a sphere, so all that a check needs is copied here, in columns, where it costs few cache misses.
type resting struct {
	// Nothing about a pair can change before the vantage's odometer reads its due.
	due   []float32
	spots []spot
	pairs []*pair
}

// spot is where an object rests, and the distances between which its pair stays as it is.
type spot struct {
	position  pose.Vec
	near, far float32
}

// margin returns a distance that a viewer can travel from a position without changing the pair. It is negative if
// the pair may have changed already.
func (s *spot) margin(from pose.Vec) float64 {
	distance := s.position.Dist(from)
	return min(distance-float64(s.near), float64(s.far)-distance) - distance*0x1p-20 // for rounding
}

// below narrows a number without raising it.
func below(x float64) float32 { return float32(x - math.Abs(x)*0x1p-22) }

// addResting must be followed by an evaluation of the pair, which calls schedule.
func (at *vantage) addResting(p *pair) {
	r := &at.resting
	p.awake, p.at = false, int32(len(r.pairs))
	r.due, r.spots, r.pairs = appendSparingly(r.due, math.MaxFloat32), appendSparingly(r.spots, spot{}), appendSparingly(r.pairs, p)
	p.object.watchers.resting++
}

func (at *vantage) removeResting(p *pair) {
	r := &at.resting
	removeAt(&r.due, int(p.at))
	removeAt(&r.spots, int(p.at))
	removeAt(&r.pairs, int(p.at)).at = p.at
	p.object.watchers.resting--
}

// schedule sets when a resting pair is next checked.
func (at *vantage) schedule(p *pair, stable band) {
	if at.position == space.Nowhere || stable == anywhere {
		at.resting.due[p.at] = math.MaxFloat32
		return
	}
	s := spot{p.object.pose.Position, -largestReach, float32(min(math.Sqrt(stable.far2), largestReach))}
	if stable.near2 >= 0 {
		s.near = float32(math.Sqrt(stable.near2))
	}
	due := below(at.odometer + s.margin(at.position))
	at.resting.spots[p.at], at.resting.due[p.at], at.due = s, due, min(at.due, float64(due))
}

// checkResting queues the pairs that may have changed, and returns when the next of the others is due.
func (at *vantage) checkResting() float64 {
	r, soonest := &at.resting, float32(math.MaxFloat32)
	limit := -below(-at.odometer)
	// Listing what is due first lets the processor fetch all their spots at once.
	scratch := &at.viewer.world.frame.due
	*scratch = slices.Grow((*scratch)[:0], len(r.due))
	indexes, n := (*scratch)[:len(r.due)], 0
	for i, due := range r.due {
		indexes[n] = int32(i)
		if due <= limit {
			n++
		}
	}
	for _, i := range indexes[:n] {
		if margin := r.spots[i].margin(at.position); margin >= 0 {
			r.due[i] = below(at.odometer + margin)
		} else {
			at.viewer.enqueue(r.pairs[i])
		}
	}
	if len(r.due) > 64 {
		return at.odometer // among so many, one will be due at the next step
	}
	for _, due := range r.due {
		soonest = min(soonest, due)
	}
	return float64(soonest)
}
