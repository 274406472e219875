package world

import (
	"math"

	"github.com/stagecrew/stagecrew/internal/pose"
)

const (
	// patrolSteps is about how many steps a viewer takes between checks of all its resting pairs.
	patrolSteps = 10
	// maxLeeway, in metres, keeps one leap from making every pair edgy for a long time.
	maxLeeway = 16
)

// resting holds the pairs in one frame whose objects are still. A moving viewer must keep checking those
// near the edge of a sphere, so they are kept together, with a copy of all that a check needs.
type resting struct {
	// spots[i] belongs to pairs[i].
	spots []spot
	pairs []*pair
	// The first edgy pairs are checked at every step. No other can change while the viewer is within leeway of anchor.
	edgy   int
	anchor pose.Vec
	leeway float64
}

// spot is where an object rests, and the distances between which its pair stays as it is.
type spot struct {
	position  pose.Vec
	near, far float32
}

// anySpot is for a pair that no distance can change.
var anySpot = spot{near: -largestReach, far: largestReach}

// margin returns how far a viewer can go from a position without changing the pair, or less than 0 if it may have.
func (s *spot) margin(from pose.Vec) float64 {
	distance := s.position.Dist(from)
	return min(distance-float64(s.near), float64(s.far)-distance) - distance*0x1p-20 // for rounding
}

// add must be followed by an evaluation of the pair, which calls schedule.
func (r *resting) add(p *pair) {
	p.awake, p.at = false, int32(len(r.pairs))
	r.spots, r.pairs = appendSparingly(r.spots, anySpot), appendSparingly(r.pairs, p)
	p.object.watchers.resting++
}

func (r *resting) remove(p *pair) {
	if int(p.at) < r.edgy {
		r.edgy--
		r.swap(int(p.at), r.edgy)
	}
	removeAt(&r.spots, int(p.at))
	removeAt(&r.pairs, int(p.at)).at = p.at
	p.object.watchers.resting--
}

func (r *resting) swap(i, j int) {
	r.spots[i], r.spots[j] = r.spots[j], r.spots[i]
	r.pairs[i], r.pairs[j] = r.pairs[j], r.pairs[i]
	r.pairs[i].at, r.pairs[j].at = int32(i), int32(j)
}

// schedule records the band in which a pair stays as it is.
func (r *resting) schedule(p *pair, stable band) {
	s := spot{p.object.pose.Position, anySpot.near, float32(min(math.Sqrt(stable.far2), largestReach))}
	if stable.near2 >= 0 {
		s.near = float32(math.Sqrt(stable.near2))
	}
	if r.spots[p.at] = s; int(p.at) >= r.edgy && s.margin(r.anchor) < r.leeway {
		r.swap(int(p.at), r.edgy)
		r.edgy++
	}
}

// patrol queues the pairs that the viewer's last step, to position, may have changed.
func (r *resting) patrol(v *Viewer, position pose.Vec, step float64) {
	if position.Dist2(r.anchor) > square(r.leeway) {
		r.sort(position, min(step*patrolSteps, maxLeeway))
	}
	for i := range r.spots[:r.edgy] {
		if r.spots[i].margin(position) < 0 {
			v.enqueue(r.pairs[i])
		}
	}
}

// sort brings the pairs that may change within leeway of a position to the front.
func (r *resting) sort(position pose.Vec, leeway float64) {
	r.anchor, r.leeway = position, leeway
	// Working from both ends leaves most pairs where they are.
	front, back := 0, len(r.spots)-1
	for {
		for front <= back && r.spots[front].margin(position) < leeway {
			front++
		}
		for front <= back && r.spots[back].margin(position) >= leeway {
			back--
		}
		if front > back {
			r.edgy = front
			return
		}
		r.swap(front, back)
	}
}
