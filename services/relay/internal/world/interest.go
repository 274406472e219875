package world

// frameHysteresis is how far beyond the reach of a frame's contents a viewer stops looking in it.
const frameHysteresis = 1.05

// band is a range of squared distances, (near2, far2], within which some set of answers stays the same.
type band struct{ near2, far2 float64 }

// anywhere holds every distance, and nowhere holds none.
var anywhere, nowhere = band{-1, infinity}, band{infinity, -1}

func (b *band) holds(distance2 float64) bool { return distance2 > b.near2 && distance2 <= b.far2 }

// inside says whether a distance is within a limit, and narrows the band to where that stays so.
func (b *band) inside(distance2, limit2 float64) bool {
	if distance2 <= limit2 {
		if limit2 < b.far2 {
			b.far2 = limit2
		}
		return true
	}
	if limit2 > b.near2 {
		b.near2 = limit2
	}
	return false
}

// sticky is inside, for a sphere that is entered at one limit and left at a greater one.
func (b *band) sticky(distance2, enter2, exit2 float64, was bool) bool {
	if distance2 <= enter2 || was && distance2 <= exit2 {
		return b.inside(distance2, exit2)
	}
	return b.inside(distance2, enter2)
}

// look updates the viewer's interest in everything but awake objects that have only moved.
func (v *Viewer) look() {
	v.warmViewer()
	v.findEye()
	reshaped := v.rescan || v.version < v.world.reshaped
	v.version = v.world.version
	if v.rescan {
		v.rescan = false
		for _, p := range v.allPairs() {
			v.enqueue(p)
		}
		for _, at := range v.vantages {
			at.closeProbes()
		}
		v.arrivals = v.world.everywhereFor(v.member)
	}
	for _, o := range v.arrivals {
		if !o.gone() {
			v.track(o)
		}
	}
	v.arrivals = emptied(v.arrivals)
	// The tree must be right before any position is found by it. Binding may add to the queue.
	for i := 0; i < len(v.queue); i++ {
		if p := v.queue[i]; !p.object.gone() && p.frame.object != p.object.parent {
			v.track(p.object)
		}
	}
	v.locateAll()
	for _, at := range v.vantages {
		if at.step > 0 || reshaped {
			at.patrol(reshaped)
		}
	}
	crossed := &v.world.frame.crossed
	v.world.warmPairs(*crossed)
	for _, p := range *crossed {
		if p.frame != nil && p.frame.viewer == v {
			v.enqueue(p)
		}
	}
	*crossed = emptied(*crossed)
	v.settle()
}

// catchUp updates all the viewer's interest without making a frame.
func (v *Viewer) catchUp() {
	if !v.unsettled && !v.outdated() {
		return
	}
	v.look()
	for i := range v.trackers {
		if t := &v.trackers[i]; !t.band.holds(t.distance2()) {
			v.enqueue(t.pair)
		}
	}
	v.settle()
	v.pruneBacklog()
	v.unsettled = true
}

func (v *Viewer) findEye() {
	old := v.eye
	if old != nil && old.object.ID == v.member.viewpoint && !old.object.gone() {
		return
	}
	if old != nil {
		v.enqueue(old)
	}
	v.eye = nil
	if o := v.world.objects[v.member.viewpoint]; o != nil {
		v.eye = v.track(o)
	}
	v.rescan = v.rescan || (old == nil) != (v.eye == nil)
}

func (v *Viewer) enqueue(p *pair) {
	if !p.is(queued) {
		p.mark(queued, true)
		v.queue, v.unsettled = append(v.queue, p), true
	}
}

// settle evaluates the queue, which grows as frames are entered.
func (v *Viewer) settle() {
	for i := 0; i < len(v.queue); i++ {
		p := v.queue[i]
		v.evaluate(p)
		p.mark(queued, false)
		v.release(p)
	}
	v.queue = trimmed(emptied(v.queue), len(v.queue))
}

func (p *pair) distance2() float64 {
	if in := p.inside; in != nil && in.onPath {
		return in.position.Dot(in.position)
	}
	return p.frame.position.Dist2(p.object.pose.Position)
}

// evaluate works out what the client should hold of an object, and for which distances that stays true.
func (v *Viewer) evaluate(p *pair) {
	o, t, m := p.object, p.object.typ, v.member
	distance2, stable := p.distance2(), anywhere
	var want channelSet
	if o.gone() {
		if p.known {
			v.ghosts[o.ID] = p
		}
	} else {
		for i := range t.channels {
			if c := &t.channels[i]; m.hears(o, c) && stable.sticky(distance2, c.enter2, c.exit2, p.want.has(i)) {
				want |= 1 << i
			}
		}
	}
	p.want = want
	p.mark(posed, want&t.poseBit != 0 && (!v.world.secretPoses || m.hiddenAncestor(o) == nil))
	if o.inside != nil {
		v.lookInside(p, distance2, &stable)
	}
	firm := stable.far2
	p.mark(distant, !stable.inside(distance2, o.site.keep2()))
	v.recount(p)
	v.review(p)

	if p.awake {
		v.trackers[p.at].aim(distance2, stable, o.owner == m.id)
	} else {
		p.frame.resting.schedule(p, stable, firm == infinity)
	}
}

// lookInside starts or stops looking for objects in the frame of p's.
func (v *Viewer) lookInside(p *pair, distance2 float64, stable *band) {
	f := p.object.inside
	was := p.inside != nil && p.inside.space != nil
	switch near := !p.object.gone() && stable.sticky(distance2, square(f.reach()), square(f.reach()*frameHysteresis), was); {
	case near && !was:
		at := v.enter(p)
		at.space = f
		at.search()
	case was && !near:
		p.inside.closeProbes()
		p.inside.space = nil
		for _, child := range p.inside.resting.pairs {
			v.enqueue(child)
		}
		v.vacate(p.inside)
	}
}

// recount passes the need for a pose up to the ancestors.
func (v *Viewer) recount(p *pair) {
	for ; p != nil; p = p.frame.pair {
		needsPose := p.is(posed) || p.inside != nil && p.inside.needed > 0
		if needsPose == p.needsPose {
			return
		}
		if p.needsPose = needsPose; needsPose {
			p.frame.needed++
		} else {
			p.frame.needed--
		}
		v.review(p)
	}
}
