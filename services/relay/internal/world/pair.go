package world

import "time"

// pair is how one viewer stands to one object. A viewer's pairs form a tree: each is bound to the vantage
// inside its parent's pair. There are very many, so it is kept to one cache line.
type pair struct {
	object *object
	// frame is the vantage in the parent's frame, as of when the viewer last looked.
	frame *vantage
	// inside is the vantage in the object's own frame, while any pair needs it or the viewer is near its contents.
	inside *vantage
	// shownIn is the frame in which the client has the object; nil unless hasPose.
	shownIn *vantage

	// lastSent is the latest that any channel's clock can read, while the pair rests.
	lastSent time.Duration
	// want holds the channels that the viewer is in, and has those that its client holds.
	want, has channelSet
	// at is the index in the viewer's trackers if awake, and otherwise in frame.resting.
	at        int32
	watcherAt int32

	// needsPose says that the client should hold the pose, for the object's sake or a descendant's.
	// Such pairs are counted in frame.needed.
	needsPose bool
	// What the client holds. reparented means that its parent is out of date.
	known, hasPose, reparented, owned bool
	awake                             bool
	marks                             marks
}

type marks uint8

const (
	// queued and backlogged say which of the viewer's lists the pair is in.
	queued marks = 1 << iota
	backlogged
	// posed says that the client should hold the pose for the object's own sake.
	posed
	// distant says that the object is so far that the anchors cannot be near.
	distant
)

func (p *pair) is(m marks) bool { return p.marks&m != 0 }

func (p *pair) mark(m marks, set bool) {
	if p.marks &^= m; set {
		p.marks |= m
	}
}

// wanted says whether the client should know of the object.
func (p *pair) wanted() bool { return p.want != 0 || p.needsPose }

// steady says that a move can be sent without asking about the object's descendants or its place in the tree.
func (p *pair) steady() bool { return p.hasPose && p.marks&(posed|backlogged) == posed }

// track returns the pair for a living object, bound to its parent's, and so on up.
func (v *Viewer) track(o *object) *pair {
	frame := v.vantages[0]
	if o.parent != nil {
		// Going from the top down, no pair is ever bound below itself.
		frame = v.enter(v.track(o.parent))
	}
	p := v.trackIn(frame, o)
	if p.frame != frame {
		v.rebind(p, frame)
	}
	return p
}

// trackIn returns the pair for o, which it makes in frame if there is none.
func (v *Viewer) trackIn(frame *vantage, o *object) *pair {
	p := o.watchers.find(v)
	if p == nil {
		p = v.world.spare.pairs.get()
		*p = pair{object: o, frame: frame, lastSent: longAgo}
		o.watchers.add(v, p)
		frame.bound++
		frame.resting.add(p)
		v.enqueue(p)
	}
	return p
}

// rebind follows a reparent, which has woken the pair.
func (v *Viewer) rebind(p *pair, frame *vantage) {
	old := p.frame
	frame.bound++
	v.trackers[p.at].frame = frame
	if p.frame = frame; p.inside != nil {
		p.inside.outer = frame
	}
	if p.needsPose {
		old.needed--
		frame.needed++
		v.recount(frame.pair)
		v.recount(old.pair)
	}
	old.bound--
	v.vacate(old)
}

// release drops a pair if nothing needs it.
func (v *Viewer) release(p *pair) {
	// The index will tell the viewer again of an object that is distant, or whose frame it comes back to.
	if p.marks&^distant != 0 || !p.is(distant) && p.frame.space != nil || p.known || p.wanted() || p.inside != nil || p == v.eye {
		return
	}
	w, frame := v.world, p.frame
	if p.awake {
		v.removeTracker(p)
	}
	w.unwatch(p)
	*p = pair{}
	w.spare.pairs.put(p)
	frame.bound--
	v.vacate(frame)
}

func (w *World) unwatch(p *pair) {
	o := p.object
	if !p.awake {
		p.frame.resting.remove(p)
	}
	o.watchers.remove(p)
	w.releaseHandle(o)
}
