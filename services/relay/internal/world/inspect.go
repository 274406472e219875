package world

import (
	"cmp"
	"maps"
	"slices"
	"time"

	relayv1 "github.com/stagecrew/stagecrew/gen/stagecrew/relay/v1"
	"github.com/stagecrew/stagecrew/internal/pose"
	"github.com/stagecrew/stagecrew/internal/wire"
)

const (
	defaultInspected = 2000
	maxInspected     = 10_000
	// inspectedBytes ends a picture's objects early, should their names be very long.
	inspectedBytes = 1 << 20
)

// Inspect returns a picture of the world. It changes nothing that a client could notice.
func (w *World) Inspect(request *relayv1.InspectRequest, now time.Duration) *relayv1.InspectResponse {
	picture := &relayv1.InspectResponse{Tick: w.stamp.Tick, TimeMicros: w.stamp.TimeMicros, ObjectCount: uint32(len(w.objects))}
	for _, name := range slices.Sorted(maps.Keys(w.types)) {
		picture.Types = append(picture.Types, w.types[name].definition)
	}
	for _, v := range w.viewers {
		picture.Viewers = append(picture.Viewers, v.inspect(now))
	}
	slices.SortFunc(picture.Viewers, func(a, b *relayv1.InspectedViewer) int { return cmp.Compare(a.Member, b.Member) })

	m := cmp.Or(w.members[request.GetMember()], &member{id: request.GetMember()})
	if top := w.objects[request.GetFrame()]; top != nil || request.GetFrame() == 0 {
		size := 0
		for _, o := range w.selectObjects(top, m, int(min(cmp.Or(request.GetMaxObjects(), defaultInspected), maxInspected))) {
			if size += len(o.typ.Name) + len(o.owner) + len(o.team); size > inspectedBytes {
				break
			}
			picture.Objects = append(picture.Objects, inspectObject(o, top, m))
		}
	}
	o := w.objects[request.GetObject()]
	if o != nil {
		picture.Object = o.export()
	}
	if request.GetMember() != "" && request.GetObject() != 0 {
		picture.Visibility = w.explain(m, request.GetObject())
	}
	return picture
}

// selectObjects picks at most limit objects below top: viewpoints, then the nearest to m or else the highest.
func (w *World) selectObjects(top *object, m *member, limit int) []*object {
	all := w.frameOf(top).descendants(nil)
	if len(all) <= limit {
		return all
	}
	viewpoints := map[uint64]bool{}
	for _, v := range w.viewers {
		viewpoints[v.member.viewpoint] = true
	}
	eye := w.objects[m.viewpoint]
	eyeIn := map[*object]pose.Vec{}
	ranked := make(ranking[*object], len(all))
	for i, o := range all {
		ranked[i] = scored[*object]{o, -float64(i)}
		switch {
		case o == eye:
			ranked[i].score = 2
		case viewpoints[o.ID]:
			ranked[i].score = 1
		case eye != nil:
			position, found := eyeIn[o.parent]
			if !found {
				position = eye.poseIn(o.parent).Position
				eyeIn[o.parent] = position
			}
			ranked[i].score = -position.Dist2(o.pose.Position)
		}
	}
	ranked.order()
	for i := range limit {
		all[i] = ranked.pop()
	}
	return all[:limit]
}

// pairFor returns the member's pair for o, or an empty one.
func (m *member) pairFor(o *object) *pair {
	if p := o.watchers.find(m.viewer); p != nil {
		return p
	}
	return new(pair)
}

func inspectObject(o, top *object, m *member) *relayv1.InspectedObject {
	at, p := o.poseIn(top), m.pairFor(o)
	inspected := &relayv1.InspectedObject{
		Id: o.ID, Type: o.typ.Name, Parent: o.parent.ref().ID, Owner: o.owner, Team: o.team,
		Position: wire.VectorProto(at.Position), Rotation: wire.QuaternionProto(at.Rotation),
		ChildCount: uint32(len(o.children())), Known: p.known,
	}
	for i, c := range o.typ.definition.GetChannels() {
		if p.has.has(i) {
			inspected.Zones = append(inspected.Zones, c.GetZone())
		}
	}
	return inspected
}

func (v *Viewer) inspect(now time.Duration) *relayv1.InspectedViewer {
	inspected := &relayv1.InspectedViewer{
		Member: v.member.id, Viewpoint: v.member.viewpoint, Team: v.member.team, Encoding: v.encoding, Synced: v.synced,
		KnownObjects: uint32(v.known), BytesPerSecond: v.meter.read(now), BudgetBytesPerSecond: v.budget.rate,
	}
	for _, item := range v.backlog {
		if !item.pair.known {
			inspected.WaitingObjects++
		}
	}
	return inspected
}
