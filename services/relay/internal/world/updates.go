package world

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/stagecrew/stagecrew/internal/wire"
)

// sweep runs through the trackers. It sends the moves that need no further thought, if direct allows,
// and leaves every other tracker that needs anything in frame.pending. This is the relay's hottest loop.
func (v *Viewer) sweep(direct bool) {
	w := v.world
	now, pending := w.now, w.frame.pending
	for i := range v.trackers {
		t := &v.trackers[i]
		o := t.object
		switch {
		case !t.band.holds(t.distance2()):
			v.enqueue(t.pair)
		case t.propertyVersion != o.propertyVersion:
		case t.poseVersion == o.poseVersion:
			if now-o.changedAt < restAfter {
				continue
			}
		case !t.steady || !direct:
		case t.clock.allows(now, t.interval):
			t.clock.tick(now, t.interval)
			if s := o.sharedMove[v.slot&1]; s != nil && s.from == t.poseVersion {
				w.frame.writer.Append(&s.writer)
				t.poseVersion, t.units = o.poseVersion, o.units
				w.stats.Updates += s.changes
			} else {
				v.sendMove(t)
			}
			continue
		default:
			v.next = min(v.next, t.clock.deadline(t.interval))
			continue
		}
		pending = append(pending, t.pair)
	}
	w.frame.pending = pending
}

// owed returns what has changed since the client got it, and whose rate allows a send now.
// held says that something else has changed and must wait.
func (v *Viewer) owed(t *tracker) (channels channelSet, move, held bool) {
	o, p, now := t.object, t.pair, v.world.now
	if t.propertyVersion != o.propertyVersion {
		for i := range o.properties {
			if property := &o.properties[i]; property.version > t.channels[property.channel].version {
				channels |= 1 << property.channel
			}
		}
		if channels &= p.has; channels == 0 {
			t.propertyVersion = o.propertyVersion
		}
		// A channel that is lost, but whose loss did not fit the frame, may yet come back.
		held, channels = channels&^p.want != 0, channels&p.want
	}
	for rest := channels; rest != 0; rest &= rest - 1 {
		i := bits.TrailingZeros32(uint32(rest))
		if c, interval := t.clockOf(i), t.intervalOf(i); !c.allows(now, interval) {
			channels &^= 1 << i
			held, v.next = true, min(v.next, c.deadline(interval))
		}
	}
	switch {
	case t.poseVersion == o.poseVersion:
	case !p.hasPose:
		t.poseVersion = o.poseVersion
	case !p.needsPose || p.reparented:
		held = true // the backlog has it
	case t.clock.allows(now, t.interval):
		move = true
	default:
		held, v.next = true, min(v.next, t.clock.deadline(t.interval))
	}
	return channels, move, held
}

// update sends what owed returned.
func (v *Viewer) update(t *tracker, channels channelSet, move, held bool) {
	o, now := t.object, v.world.now
	t.waitingSince = never
	if move {
		v.sendMove(t)
		if channels&o.typ.poseBit == 0 {
			t.clock.tick(now, t.interval)
		}
	}
	if channels == 0 {
		return
	}
	v.sendProperties(t, channels)
	for rest := channels; rest != 0; rest &= rest - 1 {
		i := bits.TrailingZeros32(uint32(rest))
		t.channels[i].version = o.propertyVersion
		t.clockOf(i).tick(now, t.intervalOf(i))
	}
	if !held {
		t.propertyVersion = o.propertyVersion
	}
}

func (v *Viewer) sendMove(t *tracker) {
	o := t.object
	s, fresh := v.share(&o.sharedMove[v.slot], t.poseVersion, t.poseVersion == o.previousPose && len(o.watchers.list) > 1, 0)
	if fresh {
		s.writer.Move(&wire.Move{
			Ref: o.Ref, Stamp: o.stamp, Pose: o.pose, Step: o.units.Sub(t.units), Exact: o.inside != nil,
			Moved: o.positionVersion > t.poseVersion, Turned: o.rotationVersion > t.poseVersion,
		})
		if s.writer.Len() > 0 {
			s.changes++
		}
	}
	v.sendShared(s)
	t.poseVersion, t.units = o.poseVersion, o.units
}

// sendProperties writes a change for each version that the client lacks, oldest first, so that every value has its own tick.
func (v *Viewer) sendProperties(t *tracker, channels channelSet) {
	o := t.object
	s, fresh := v.share(&o.sharedProperties[v.slot], t.propertyVersion, t.propertyVersion == o.previousProperties && len(o.watchers.list) > 1, channels)
	if fresh {
		due := v.world.frame.properties[:0]
		for i := range o.properties {
			if p := &o.properties[i]; channels.has(int(p.channel)) && p.version > t.channels[p.channel].version {
				due = append(due, p)
			}
		}
		slices.SortStableFunc(due, func(a, b *property) int { return cmp.Compare(a.version, b.version) })
		for rest := due; len(rest) > 0; s.changes++ {
			r, version := v.record(wire.Update, o), rest[0].version
			for r.Stamp = rest[0].stamp; len(rest) > 0 && rest[0].version == version; rest = rest[1:] {
				r.Properties = append(r.Properties, wire.Property{Index: rest[0].index, Value: rest[0].value})
			}
			s.writer.Record(r)
		}
		v.world.frame.properties = emptied(due)
	}
	v.sendShared(s)
}
