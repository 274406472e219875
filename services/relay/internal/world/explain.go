package world

import (
	"fmt"
	"math"

	contentv1 "github.com/stagecrew/stagecrew/gen/stagecrew/content/v1"
	relayv1 "github.com/stagecrew/stagecrew/gen/stagecrew/relay/v1"
)

const (
	received    = relayv1.ChannelState_CHANNEL_STATE_RECEIVED
	awaited     = relayv1.ChannelState_CHANNEL_STATE_WAITING
	outOfRange  = relayv1.ChannelState_CHANNEL_STATE_OUT_OF_RANGE
	notOwner    = relayv1.ChannelState_CHANNEL_STATE_NOT_OWNER
	notOnTeam   = relayv1.ChannelState_CHANNEL_STATE_NOT_ON_TEAM
	noViewpoint = relayv1.ChannelState_CHANNEL_STATE_NO_VIEWPOINT
)

// explain says why a member does or does not see an object.
func (w *World) explain(m *member, id uint64) *relayv1.Visibility {
	o := w.objects[id]
	if o == nil {
		return &relayv1.Visibility{Explanation: fmt.Sprintf("Object %d does not exist: it was never spawned, its spawn was skipped, or it was deleted.", id)}
	}
	p, distance := m.pairFor(o), infinity
	visibility := &relayv1.Visibility{Known: p.known}
	if eye := w.objects[m.viewpoint]; eye != nil {
		distance = o.poseIn(eye).Position.Len()
		visibility.Distance = &distance
	}
	for i := range o.typ.channels {
		c := &relayv1.ChannelVisibility{Zone: o.typ.definition.GetChannels()[i].GetZone(), State: channelState(m, o, p, i, distance)}
		if c.State == received && o.owner != m.id {
			// Rounding undoes the interval's own, to whole nanoseconds.
			c.Frequency = math.Round(1e3/max(o.typ.channels[i].interval(square(distance)), 1).Seconds()) / 1e3
		}
		visibility.Channels = append(visibility.Channels, c)
	}
	visibility.Explanation = explanation(m, o, p, visibility)
	return visibility
}

func channelState(m *member, o *object, p *pair, i int, distance float64) relayv1.ChannelState {
	switch c := &o.typ.channels[i]; {
	case p.has.has(i):
		return received
	case !m.hears(o, c) && c.audience == contentv1.Audience_AUDIENCE_OWNER:
		return notOwner
	case !m.hears(o, c):
		return notOnTeam
	case p.want.has(i) || square(distance) <= c.enter2:
		return awaited
	case distance == infinity:
		return noViewpoint
	default:
		return outOfRange
	}
}

func explanation(m *member, o *object, p *pair, visibility *relayv1.Visibility) string {
	count, radius := map[relayv1.ChannelState]int{}, 0.0
	for i, c := range visibility.Channels {
		if count[c.State]++; c.State == outOfRange {
			radius = max(radius, o.typ.definition.GetChannels()[i].GetDistance())
		}
	}
	switch hidden := m.hiddenAncestor(o); {
	case m.viewer == nil:
		return "The member is not connected to the relay, or cannot play the current experience."
	case count[received] > 0 && !p.hasPose && hidden != nil:
		return fmt.Sprintf("The member receives the object but not its pose, because the pose of its ancestor %d is for another audience.", hidden.ID)
	case count[received] > 0 && !p.hasPose:
		return fmt.Sprintf("The member receives %d of the object's %d channels, but not its pose.", count[received], len(visibility.Channels))
	case count[received] > 0:
		return fmt.Sprintf("The member receives %d of the object's %d channels, and its pose.", count[received], len(visibility.Channels))
	case p.known:
		return "The member receives only the object's pose, because it sees something below it."
	case count[awaited] > 0:
		return "The object is in range, and waits for the member's byte budget or connection."
	case count[noViewpoint] > 0 && m.viewpoint == 0:
		return "The authority has not said which object the member sees from."
	case count[noViewpoint] > 0:
		return fmt.Sprintf("The member sees from object %d, which does not exist.", m.viewpoint)
	case count[outOfRange] > 0:
		return fmt.Sprintf("The object is %.1f m away, and the widest channel open to the member reaches %g m.", visibility.GetDistance(), radius)
	case count[notOnTeam] > 0:
		return fmt.Sprintf("The object is for team %q, and the member is on team %q.", o.team, m.team)
	case count[notOwner] > 0:
		return fmt.Sprintf("The object is only for its owner, %q.", o.owner)
	default:
		return fmt.Sprintf("The type %q has no channels.", o.typ.Name)
	}
}
