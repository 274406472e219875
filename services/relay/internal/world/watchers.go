package world

// watchers are the viewers' pairs for one object. Finding a pair from the object's side spares each viewer
// a map of all that it knows: most objects have a few watchers, and a short list is smaller and quicker.
type watchers struct {
	list []watcher
	// index exists once the list has been long.
	index map[*Viewer]*pair
	// resting counts the pairs that are not awake.
	resting int
}

type watcher struct {
	viewer *Viewer
	pair   *pair
}

const longWatcherList = 64

func (w *watchers) find(v *Viewer) *pair {
	if w.index != nil {
		return w.index[v]
	}
	for _, entry := range w.list {
		if entry.viewer == v {
			return entry.pair
		}
	}
	return nil
}

func (w *watchers) add(v *Viewer, p *pair) {
	p.watcherAt, w.list = int32(len(w.list)), append(w.list, watcher{v, p})
	switch {
	case w.index != nil:
		w.index[v] = p
	case len(w.list) > longWatcherList:
		w.index = map[*Viewer]*pair{}
		for _, entry := range w.list {
			w.index[entry.viewer] = entry.pair
		}
	}
}

func (w *watchers) remove(p *pair) {
	delete(w.index, w.list[p.watcherAt].viewer)
	removeAt(&w.list, int(p.watcherAt)).pair.watcherAt = p.watcherAt
}

// pairFor returns the viewer's pair for o, or nil. o may be nil.
func (v *Viewer) pairFor(o *object) *pair {
	if o == nil {
		return nil
	}
	return o.watchers.find(v)
}
