package experience

import (
	"maps"
	"slices"

	contentv1 "github.com/stagecrew/stagecrew/gen/stagecrew/content/v1"
	"github.com/stagecrew/stagecrew/internal/graph"
)

const (
	asRequested = contentv1.Relation_RELATION_REQUESTED
	asParent    = contentv1.Relation_RELATION_PARENT
	asOptional  = contentv1.Relation_RELATION_OPTIONAL_DEPENDENCY
	asExtender  = contentv1.Relation_RELATION_EXTENDER
)

// A cause says why a node is a link: it is the relation of the related node. The zero cause means no link.
type cause struct {
	relation contentv1.Relation
	related  *node
}

// A linkSet gathers the links of one chain. Between calls of add, its links never loop.
type linkSet struct {
	tree   *Tree
	links  []*node
	causes []cause // by id
	// looped holds the loop that kept each extender out.
	looped map[*node]string
}

// gather finds the links for an Available experience, or else the loop that they make.
func (t *Tree) gather(requested *node) (*linkSet, []int) {
	s := &linkSet{tree: t, causes: make([]cause, len(t.nodes)), looped: map[*node]string{}}
	if loop := s.add(requested, cause{relation: asRequested}); loop != nil {
		return nil, loop
	}
	var untried queue
	offered := make([]bool, len(t.nodes))
	for scanned := 0; ; {
		for ; scanned < len(s.links); scanned++ {
			for _, extender := range s.links[scanned].extenders {
				if extender.available() && !offered[extender.id] {
					offered[extender.id] = true
					untried.push(entry{id: extender.id})
				}
			}
		}
		if len(untried) == 0 {
			return s, nil
		}
		extender := t.nodes[untried.pop().id]
		if loop := s.add(extender, cause{asExtender, s.firstTarget(extender)}); loop != nil {
			s.looped[extender] = t.describeLoop(loop)
		}
	}
}

func (s *linkSet) has(id int) bool {
	return s.causes[id].relation != contentv1.Relation_RELATION_UNSPECIFIED
}

// firstTarget gives the link with the lowest tag among those that a node extends.
func (s *linkSet) firstTarget(extender *node) *node {
	return extender.targets.known[slices.IndexFunc(extender.targets.known, func(n *node) bool { return s.has(n.id) })]
}

// add brings in a node, its parents and its Available optional dependencies, recursively. If that makes
// the links loop, it takes them out again and returns the loop.
func (s *linkSet) add(n *node, why cause) []int {
	before := len(s.links)
	s.include(n, why)
	// Parents run ahead, so that a link that is required is never explained as optional.
	for parentsOf, optionalOf := before, before; optionalOf < len(s.links); optionalOf++ {
		for ; parentsOf < len(s.links); parentsOf++ {
			for _, parent := range s.links[parentsOf].parents.known {
				s.include(parent, cause{asParent, s.links[parentsOf]})
			}
		}
		for _, dependency := range s.links[optionalOf].optional.known {
			if dependency.available() {
				s.include(dependency, cause{asOptional, s.links[optionalOf]})
			}
		}
	}
	loop := s.loopThrough(s.links[before:])
	if loop != nil {
		for _, added := range s.links[before:] {
			s.causes[added.id] = cause{}
		}
		s.links = s.links[:before]
	}
	return loop
}

func (s *linkSet) include(n *node, why cause) {
	if !s.has(n.id) {
		s.links, s.causes[n.id] = append(s.links, n), why
	}
}

// loopThrough looks for a loop that the added links have made. It follows only edges within a tangle, so
// in an install without loops it costs nothing but a look at the added links' own edges.
func (s *linkSet) loopThrough(added []*node) []int {
	t, reached := s.tree, map[int][]int{}
	for pending := ids(added); len(pending) > 0; {
		id := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if reached[id] != nil {
			continue
		}
		for _, other := range t.waits[id] {
			if s.has(other) && t.tangle[other] == t.tangle[id] {
				reached[id], pending = append(reached[id], other), append(pending, other)
			}
		}
	}
	if len(reached) == 0 {
		return nil
	}
	suspects := slices.Sorted(maps.Keys(reached))
	edges := make([][]int, len(suspects))
	for i, id := range suspects {
		for _, other := range reached[id] {
			if j, ok := slices.BinarySearch(suspects, other); ok {
				edges[i] = append(edges[i], j)
			}
		}
	}
	loops := graph.Loops(edges)
	if len(loops) == 0 {
		return nil
	}
	for i, suspect := range loops[0] {
		loops[0][i] = suspects[suspect]
	}
	return loops[0]
}

// skipped reports what could have joined each link, in the links' order.
func (s *linkSet) skipped(ordered []*node) []*contentv1.Skipped {
	var all []*contentv1.Skipped
	reported := map[*node]bool{}
	for _, link := range ordered {
		skip := func(tag string, relation contentv1.Relation, reason string) {
			all = append(all, &contentv1.Skipped{Tag: tag, Relation: relation, RelatedTag: link.tag, Reason: reason})
		}
		for _, dependency := range link.optional.known {
			if !s.has(dependency.id) {
				skip(dependency.tag, asOptional, dependency.wholeReason())
			}
		}
		for _, name := range link.optional.unknown {
			skip(name, asOptional, name+" is not installed")
		}
		for _, extender := range link.extenders {
			if s.has(extender.id) || reported[extender] {
				continue
			}
			reported[extender] = true
			if extender.available() {
				skip(extender.tag, asExtender, extender.tag+" would make the chain loop: "+s.looped[extender])
			} else {
				skip(extender.tag, asExtender, extender.wholeReason())
			}
		}
	}
	return all
}

func (s *linkSet) describe(link *node) *contentv1.Link {
	why := s.causes[link.id]
	described := &contentv1.Link{Tag: link.tag, Guid: link.spec.GetGuid(), Pack: link.ref, Relation: why.relation}
	if why.related != nil {
		described.RelatedTag = why.related.tag
	}
	return described
}
