package experience

import (
	"slices"
	"strings"

	"github.com/stagecrew/stagecrew/internal/graph"
)

// connect turns the names in each experience's fields into edges.
func (t *Tree) connect() {
	for _, edges := range []*[][]int{&t.parents, &t.optional, &t.targets, &t.waits} {
		*edges = make([][]int, len(t.nodes))
	}
	count := len(t.nodes)
	for i := range t.installed {
		spec := t.installed[i].spec
		count += len(spec.GetAttachTo()) + len(spec.GetOptionalDependencies()) + len(spec.GetExtends())
	}
	room := make(idLists, 0, 2*count)

	for i := range t.installed {
		n := &t.installed[i]
		t.parents[n.id], n.unknownParents = t.lookUp(&room, n.spec.GetAttachTo())
		t.optional[n.id], n.unknownOptional = t.lookUp(&room, n.spec.GetOptionalDependencies())
		t.targets[n.id], n.unknownTargets = t.lookUp(&room, n.spec.GetExtends())
	}
	for id, n := range t.nodes {
		if n.listedBy != nil && len(t.parents[id]) == 0 {
			room = append(room, n.listedBy.id)
			t.parents[id] = room.cut()
		}
		room = append(append(append(room, t.parents[id]...), t.optional[id]...), t.targets[id]...)
		t.waits[id] = room.cut()
	}
	t.extenders, t.waiters = graph.Reverse(t.targets), graph.Reverse(t.waits)
	t.tangle = graph.Tangles(t.waits, t.waiters)
}

func (t *Tree) lookUp(room *idLists, names []string) (known []int, unknown []string) {
	for _, name := range names {
		if n, ok := t.byKey[strings.ToLower(name)]; ok {
			*room = append(*room, n.id)
		} else {
			unknown = append(unknown, name)
		}
	}
	slices.SortFunc(unknown, func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
	return room.cut(), slices.CompactFunc(unknown, strings.EqualFold)
}

// idLists makes many short lists out of one allocation: append a list's ids, and then cut it off.
type idLists []int

// cut gives what was appended since the last cut, in order and without repeats.
func (room *idLists) cut() []int {
	list := slices.Clip(*room)
	*room = (*room)[len(list):]
	slices.Sort(list)
	return slices.Compact(list)
}
