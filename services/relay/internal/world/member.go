package world

import (
	"cmp"
	"maps"

	contentv1 "github.com/stagecrew/stagecrew/gen/stagecrew/content/v1"
	relayv1 "github.com/stagecrew/stagecrew/gen/stagecrew/relay/v1"
)

// member is what the authority has said about a member. It outlives connections.
type member struct {
	id string
	settings
	viewer *Viewer
}

type settings struct {
	// viewpoint is an id, so that it may name an object that is yet to be spawned.
	viewpoint uint64
	team      string
	budget    uint32
	lastInput uint64
}

// hears says whether the member is in the audience of one of o's channels.
func (m *member) hears(o *object, c *channel) bool {
	switch c.audience {
	case contentv1.Audience_AUDIENCE_EVERYONE:
		return true
	case contentv1.Audience_AUDIENCE_OWNER:
		return o.owner == m.id
	case contentv1.Audience_AUDIENCE_TEAM:
		return o.team == m.team && m.team != ""
	default:
		return false
	}
}

// hiddenAncestor returns the nearest ancestor of o whose pose the member may not know, or nil.
func (m *member) hiddenAncestor(o *object) *object {
	a := o.parent
	for a != nil && m.hears(a, a.typ.pose) {
		a = a.parent
	}
	return a
}

func (m *member) set(s settings) {
	if v := m.viewer; v != nil && s != m.settings {
		v.unsettled = true
		v.rescan = v.rescan || s.team != m.team
	}
	m.settings = s
}

func (w *World) member(id string) *member {
	m := w.members[id]
	if m == nil {
		m = &member{id: id}
		w.members[id] = m
	}
	return m
}

func (w *World) applyMember(change *relayv1.Member) *relayv1.Skipped {
	if change.GetId() == "" {
		return skip(malformed, 0, "a member needs an id")
	}
	if skipped := checkNames(0, change.GetId(), change.GetTeam()); skipped != nil {
		return skipped
	}
	if w.members[change.GetId()] == nil && !w.roomForMember() {
		return skip(overLimit, 0, "the session has reached its limit of %d members", w.limits.Members)
	}
	m := w.member(change.GetId())
	m.set(settings{
		viewpoint: *cmp.Or(change.Viewpoint, &m.viewpoint),
		team:      *cmp.Or(change.Team, &m.team),
		budget:    *cmp.Or(change.BytesPerSecond, &m.budget),
		lastInput: *cmp.Or(change.LastInput, &m.lastInput),
	})
	return nil
}

// roomForMember makes room, if need be, by forgetting members who are neither connected nor in the world.
// They gather when the authority's last word on a member comes after RemoveMember.
func (w *World) roomForMember() bool {
	if len(w.members) >= w.limits.Members && w.membersSwept != w.version {
		w.membersSwept = w.version
		maps.DeleteFunc(w.members, func(_ string, m *member) bool { return m.viewer == nil && w.objects[m.viewpoint] == nil })
	}
	return len(w.members) < w.limits.Members
}

// LastInput returns the last of a member's inputs that the authority has processed, or 0.
func (w *World) LastInput(id string) uint64 {
	if m := w.members[id]; m != nil {
		return m.lastInput
	}
	return 0
}

// RemoveMember forgets a member whose seat is gone, and closes its viewer.
func (w *World) RemoveMember(id string) {
	if m := w.members[id]; m != nil && m.viewer != nil {
		m.viewer.Close()
	}
	delete(w.members, id)
	if w.stage != nil {
		delete(w.stage.members, id)
	}
}
