package experience

import (
	"fmt"

	contentv1 "github.com/stagecrew/stagecrew/gen/stagecrew/content/v1"
	"github.com/stagecrew/stagecrew/internal/graph"
	"github.com/stagecrew/stagecrew/internal/names"
	"github.com/stagecrew/stagecrew/internal/pack"
)

const (
	available         = contentv1.Availability_AVAILABILITY_AVAILABLE
	notInstalled      = contentv1.Availability_AVAILABILITY_NOT_INSTALLED
	incompatible      = contentv1.Availability_AVAILABILITY_INCOMPATIBLE
	missingDependency = contentv1.Availability_AVAILABILITY_MISSING_DEPENDENCY
)

// settleAvailability finds the root causes first, and then their consequences, parents before children.
// Only a root cause's reason spells the trouble out; its consequences point to it.
func (t *Tree) settleAvailability() {
	parents := make([][]int, len(t.nodes))
	for _, n := range t.nodes {
		if n.availability, n.reason = t.ownTrouble(n); n.availability == available {
			parents[n.id] = ids(n.parents.known)
		} else {
			n.rootCause = n
		}
	}
	for _, loop := range graph.Loops(parents) {
		first := t.nodes[loop[0]]
		first.availability, first.rootCause = missingDependency, first
		first.reason = fmt.Sprintf("%s is its own ancestor: %s", first.tag, t.describeLoop(loop))
		for _, id := range loop[1:] {
			t.nodes[id].failWith(first, first)
		}
		for _, id := range loop {
			parents[id] = nil
		}
	}
	for _, id := range graph.PostOrder(parents) {
		for _, parentID := range parents[id] {
			if parent := t.nodes[parentID]; !parent.available() {
				t.nodes[id].failWith(parent, parent.rootCause)
				break
			}
		}
	}
}

func (n *node) failWith(parent, rootCause *node) {
	n.availability, n.rootCause = missingDependency, rootCause
	if parent == rootCause {
		n.reason = fmt.Sprintf("%s needs %s, which is unavailable", n.tag, rootCause.tag)
	} else {
		n.reason = fmt.Sprintf("%s needs %s, which is unavailable because of %s", n.tag, parent.tag, rootCause.tag)
	}
}

// ownTrouble judges a node without looking at the availability of others.
func (t *Tree) ownTrouble(n *node) (contentv1.Availability, string) {
	engine, game := n.spec.GetCompatibility().GetEngine(), n.spec.GetCompatibility().GetGame()
	switch {
	case n.spec == nil:
		return notInstalled, n.tag + " is not installed"
	case !pack.InRange(t.install.EngineVersion, engine):
		return incompatible, describeRange(n, "engine", engine, t.install.EngineVersion)
	case !pack.InRange(t.install.GameVersion, game):
		return incompatible, describeRange(n, "game", game, t.install.GameVersion)
	case len(n.parents.unknown) > 0:
		return missingDependency, fmt.Sprintf("%s needs %s, which is not installed", n.tag, n.parents.unknown[0])
	case len(n.parents.known) == 0 && n != t.base:
		return missingDependency, n.tag + " has no place in the tree: no parent lists it, and it has no attachTo"
	default:
		return available, ""
	}
}

func describeRange(n *node, what string, bounds *contentv1.VersionRange, version string) string {
	wanted := bounds.GetMin() + " to " + bounds.GetMax()
	if bounds.GetMax() == "" {
		wanted = bounds.GetMin() + " or later"
	} else if bounds.GetMin() == "" {
		wanted = bounds.GetMax() + " or earlier"
	}
	if version == "" {
		version = "unknown"
	}
	return names.Printable(fmt.Sprintf("%s needs %s version %s, and this install's is %s", n.tag, what, wanted, version))
}

// wholeReason is for a reader who sees this node alone, without its root cause beside it.
func (n *node) wholeReason() string {
	if n.rootCause == n {
		return n.reason
	}
	return n.reason + "; " + n.rootCause.reason
}
