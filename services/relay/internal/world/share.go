package world

import "github.com/stagecrew/stagecrew/internal/wire"

// maxShared bounds the shared changes of one version. Beyond it, each viewer encodes for itself.
const maxShared = 1 << 15

// shared is a change that is encoded once for all viewers that are in step: those that hold the version before it.
type shared struct {
	from    uint64
	changes uint64
	writer  wire.Writer
	// channels are those whose properties it holds.
	channels channelSet
	// home is the object's reference to it.
	home **shared
}

// sharing holds the shared changes of the present version. They cannot outlive it, as their ages count from its stamp.
type sharing struct {
	all  []*shared
	used int
	// private is for a change that only one viewer needs.
	private shared
}

func (s *sharing) reset() {
	for _, change := range s.all[:s.used] {
		*change.home, change.home = nil, nil
		if change.writer.Len() > 1<<10 {
			change.writer = wire.Writer{}
		}
	}
	s.used = 0
}

// share finds the change that leads from a version to the present one. If fresh, the caller must write it.
func (v *Viewer) share(home **shared, from uint64, inStep bool, channels channelSet) (s *shared, fresh bool) {
	w, all := v.world, &v.world.sharing
	switch s = *home; {
	case s != nil && s.from == from && s.channels == channels:
		return s, false
	case s != nil || !inStep || all.used == maxShared:
		s = &all.private
	default:
		if all.used == len(all.all) {
			all.all = append(all.all, new(shared))
		}
		s = all.all[all.used]
		all.used++
		*home, s.home = s, home
	}
	s.from, s.channels, s.changes = from, channels, 0
	s.writer.Reset(v.encoding, w.stamp)
	return s, true
}

func (v *Viewer) sendShared(s *shared) {
	v.world.frame.writer.Append(&s.writer)
	v.world.stats.Updates += s.changes
}
