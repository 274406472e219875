package cli

import (
	"strings"

	contentv1 "github.com/stagecrew/stagecrew/gen/stagecrew/content/v1"
)

// Chain writes a chain's links and what it skipped, each with why.
func (p *Printer) Chain(chain *contentv1.Chain) {
	links := Table{{"#", "EXPERIENCE", "PACK", "WHY"}}
	for i, link := range chain.GetLinks() {
		links.Add(i+1, link.GetTag(), PackName(link.GetPack()), why(link.GetRelation(), link.GetRelatedTag()))
	}
	p.Section("Chain", links)

	skipped := Table{{"EXPERIENCE", "WOULD BE", "WHY NOT"}}
	for _, s := range chain.GetSkipped() {
		skipped.Add(s.GetTag(), why(s.GetRelation(), s.GetRelatedTag()), s.GetReason())
	}
	p.Section("Skipped", skipped)
}

func why(relation contentv1.Relation, relatedTag string) string {
	if relation == contentv1.Relation_RELATION_REQUESTED {
		return Words(relation)
	}
	return Words(relation) + " of " + relatedTag
}

// versioned is a pack, a reference to one or the catalog's record of one.
type versioned interface {
	GetName() string
	GetVersion() string
}

// PackName gives a pack as the commands take it: "base@1.4.0".
func PackName(ref versioned) string {
	return ref.GetName() + "@" + ref.GetVersion()
}

// Tags gives a chain on one line.
func Tags(chain *contentv1.Chain) string {
	tags := make([]string, len(chain.GetLinks()))
	for i, link := range chain.GetLinks() {
		tags[i] = link.GetTag()
	}
	return strings.Join(tags, " → ")
}
