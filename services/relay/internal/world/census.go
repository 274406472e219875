package world

import "slices"

// censusStep is how many objects a census looks at in one go: well under a millisecond's work.
const censusStep = 2048

// A census finds the objects that are nearest to an eye, or else highest, a few at a time. An object that
// changes its place in the tree meanwhile may be missed or found twice, and one that was found may be gone.
type census struct {
	limit int
	// frames are the objects whose children are yet to be seen, highest first; nil is the world's frame.
	frames []*object
	// child counts those seen in the first frame, and seen those in all.
	child, seen int
	// best is scored by cost. It is a heap once it holds limit objects, so that the worst is first.
	best ranking[*object]
}

// advance takes one step, and says whether the census is complete. eye may be nil.
func (c *census) advance(w *World, eye *object) bool {
	for end := c.seen + censusStep; len(c.frames) > 0 && c.seen < end; {
		parent := c.frames[0]
		children := w.frameOf(parent).list()
		if c.child >= len(children) {
			c.frames, c.child = c.frames[1:], 0
			continue
		}
		c.look(children[c.child:min(len(children), c.child+end-c.seen)], parent, eye)
	}
	return len(c.frames) == 0 || eye == nil && len(c.best) == c.limit
}

func (c *census) look(children []*object, parent, eye *object) {
	cost := func(*object) float64 { return float64(c.seen) }
	if eye != nil {
		position := eye.poseIn(parent).Position
		cost = func(o *object) float64 { return position.Dist2(o.pose.Position) }
	}
	for _, o := range children {
		c.keep(scored[*object]{o, cost(o)})
		if len(o.children()) > 0 {
			c.frames = append(c.frames, o)
		}
		c.child, c.seen = c.child+1, c.seen+1
	}
}

func (c *census) keep(found scored[*object]) {
	if len(c.best) < c.limit {
		if c.best = append(c.best, found); len(c.best) == c.limit {
			c.best.order()
		}
	} else if found.score < c.best[0].score {
		c.best[0] = found
		c.best.sink(0)
	}
}

// take returns what was found, best first.
func (c *census) take() []*object {
	var found []*object
	for c.best.order(); len(c.best) > 0; {
		found = append(found, c.best.pop())
	}
	slices.Reverse(found)
	return found
}
