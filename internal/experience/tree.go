package experience

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	contentv1 "github.com/stagecrew/stagecrew/gen/stagecrew/content/v1"
	"github.com/stagecrew/stagecrew/internal/graph"
	"github.com/stagecrew/stagecrew/internal/pack"
)

// A Tree holds every experience that an install has or lists, with its place and availability.
type Tree struct {
	install Install
	packs   []*pack.Pack // in the order that they win clashes, so the base pack is first
	// nodes are in order of tag, so the lowest id is the lowest tag.
	nodes    []*node
	byKey    map[string]*node // by tag and by guid
	base     *node
	warnings []*contentv1.Problem
	// waits[id] holds all that a node would wait for if it were a link, and tangle[id] is equal for
	// nodes that could then be in one loop.
	waits  [][]int
	tangle []int
}

// A node is one experience. Its lists of other nodes are in order of id, without repeats.
type node struct {
	id  int
	tag string
	key string
	// spec, pack and ref are nil for a child that is listed but not installed.
	spec *contentv1.Experience
	pack *pack.Pack
	ref  *contentv1.PackRef

	listedBy *node
	listing  *contentv1.Child

	parents, optional, targets edges
	extenders                  []*node

	availability contentv1.Availability
	reason       string
	rootCause    *node // nil exactly when the node is Available
}

// edges are the experiences named in one field.
type edges struct {
	known   []*node
	unknown []string // neither installed nor listed
}

func (n *node) available() bool { return n.rootCause == nil }

// NewTree settles the clashes between an install's packs, and works out what is Available.
func NewTree(install Install) (*Tree, error) {
	packs, err := install.rankedPacks()
	if err != nil {
		return nil, err
	}
	t := &Tree{install: install, packs: packs}
	t.addInstalled()
	t.addListings()
	t.warnOfRepeatedObjectTypes()
	slices.SortFunc(t.warnings, func(a, b *contentv1.Problem) int { return cmp.Compare(a.Message, b.Message) })
	sortByKey(t.nodes)
	for id, n := range t.nodes {
		n.id = id
	}
	t.connect()
	t.settleAvailability()
	t.tangle = graph.Tangles(t.waits)
	return t, nil
}

// Warnings lists the clashes between packs, and who won each.
func (t *Tree) Warnings() []*contentv1.Problem { return t.warnings }

// Len is the number of experiences, installed or only listed.
func (t *Tree) Len() int { return len(t.nodes) }

// Experiences lists every experience, in order of tag.
func (t *Tree) Experiences() []*contentv1.ExperienceInfo {
	infos := make([]*contentv1.ExperienceInfo, len(t.nodes))
	for i := range infos {
		infos[i] = t.Info(i)
	}
	return infos
}

// Info describes the experience at one index of Experiences.
func (t *Tree) Info(index int) *contentv1.ExperienceInfo {
	n := t.nodes[index]
	info := &contentv1.ExperienceInfo{
		Tag:                  n.tag,
		Guid:                 n.spec.GetGuid(),
		DisplayName:          cmp.Or(n.spec.GetDisplayName(), n.listing.GetDisplayName()),
		Description:          cmp.Or(n.spec.GetDescription(), n.listing.GetDescription()),
		Pack:                 n.ref,
		Parents:              n.parents.tags(),
		OptionalDependencies: n.optional.tags(),
		Extends:              n.targets.tags(),
		Availability:         n.availability,
		Reason:               n.reason,
	}
	if !n.available() {
		info.RootCause = n.rootCause.tag
	}
	return info
}

func (t *Tree) connect() {
	t.waits = make([][]int, len(t.nodes))
	for _, n := range t.nodes {
		n.parents = t.lookUp(n.spec.GetAttachTo())
		if len(n.spec.GetAttachTo()) == 0 && n.listedBy != nil {
			n.parents.known = []*node{n.listedBy}
		}
		n.optional = t.lookUp(n.spec.GetOptionalDependencies())
		n.targets = t.lookUp(n.spec.GetExtends())
		for _, target := range n.targets.known {
			target.extenders = append(target.extenders, n)
		}
		waits := ids(n.parents.known, n.optional.known, n.targets.known)
		slices.Sort(waits)
		t.waits[n.id] = slices.Compact(waits)
	}
}

func (t *Tree) lookUp(names []string) edges {
	var found edges
	for _, name := range names {
		if n, ok := t.byKey[strings.ToLower(name)]; ok {
			found.known = append(found.known, n)
		} else {
			found.unknown = append(found.unknown, name)
		}
	}
	slices.SortFunc(found.known, func(a, b *node) int { return cmp.Compare(a.id, b.id) })
	slices.SortFunc(found.unknown, func(a, b string) int { return cmp.Compare(strings.ToLower(a), strings.ToLower(b)) })
	return edges{slices.Compact(found.known), slices.CompactFunc(found.unknown, strings.EqualFold)}
}

func (t *Tree) describeLoop(loop []int) string {
	return graph.DescribeLoop(loop, func(id int) string { return t.nodes[id].tag })
}

func (t *Tree) warnf(format string, args ...any) {
	t.warnings = append(t.warnings, &contentv1.Problem{Message: fmt.Sprintf(format, args...)})
}

func (e edges) tags() []string {
	var tags []string
	for _, n := range e.known {
		tags = append(tags, n.tag)
	}
	return append(tags, e.unknown...)
}

func ids(lists ...[]*node) []int {
	count := 0
	for _, list := range lists {
		count += len(list)
	}
	all := make([]int, 0, count)
	for _, list := range lists {
		for _, n := range list {
			all = append(all, n.id)
		}
	}
	return all
}

func sortByKey(nodes []*node) {
	slices.SortFunc(nodes, func(a, b *node) int { return strings.Compare(a.key, b.key) })
}
