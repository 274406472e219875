package packtest

import (
	"fmt"
	"math/rand/v2"
	"slices"

	contentv1 "github.com/stagecrew/stagecrew/gen/stagecrew/content/v1"
	"github.com/stagecrew/stagecrew/internal/pack"
)

// RandomTags are the tags of random packs, the base first. They are few, so that packs clash, and their
// order by bytes differs from their order without case.
var RandomTags = []string{"Base", "m", "C", "x.V", "X.p", "a", "Z", "e", "K", "d", "Q", "b_"}

// RandomInstall makes the specs of a base pack and of others, with every kind of trouble that packs can
// have between them: absent parents, loops, rival listings, repeated tags and guids, version ranges.
func RandomInstall(r *rand.Rand) []*contentv1.Pack {
	specs := []*contentv1.Pack{RandomPack(r, "base", "Base")}
	for i, tag := range RandomTags[1:] {
		if r.IntN(8) > 0 {
			specs = append(specs, RandomPack(r, fmt.Sprint("pack-", i), tag))
		}
	}
	return specs
}

// RandomPack makes a valid pack with the tag, and now and then with one more that may be another pack's.
func RandomPack(r *rand.Rand, name, tag string) *contentv1.Pack {
	for {
		spec := &contentv1.Pack{Name: name, Version: fmt.Sprint("1.", r.IntN(4))}
		spec.Experiences = append(spec.Experiences, randomExperience(r, tag))
		if r.IntN(5) == 0 {
			spec.Experiences = append(spec.Experiences, randomExperience(r, oneOf(r, RandomTags[1:])))
		}
		if tag != "Base" && r.IntN(3) == 0 {
			spec.Tier = contentv1.Tier_TIER_DLC
		}
		if p, _ := pack.Check(spec); p != nil {
			return spec
		}
	}
}

func randomExperience(r *rand.Rand, tag string) *contentv1.Experience {
	e := &contentv1.Experience{Tag: tag, Guid: GUID(tag), Base: tag == "Base"}
	// Most edges point to an earlier tag, or nearly every chain would loop.
	earlier := RandomTags[:slices.Index(RandomTags, tag)]
	others := func(counts ...int) (names []string) {
		for range oneOf(r, counts) {
			name := oneOf(r, RandomTags)
			if len(earlier) > 0 && r.IntN(6) > 0 {
				name = oneOf(r, earlier)
			}
			if r.IntN(6) == 0 {
				name = GUID(name)
			}
			names = append(names, name)
		}
		return names
	}
	children := oneOf(r, []int{0, 0, 0, 1})
	if e.Base {
		children = 4
	} else {
		e.AttachTo = oneOf(r, [][]string{nil, {"Base"}, {"Base"}, others(1, 1, 2)})
		e.OptionalDependencies, e.Extends = others(0, 0, 1, 2), others(0, 0, 1, 1, 2)
		if r.IntN(15) == 0 {
			e.Guid = GUID(oneOf(r, RandomTags))
		}
		if r.IntN(6) == 0 {
			e.Compatibility = oneOf(r, []*contentv1.Compatibility{
				{Game: &contentv1.VersionRange{Min: "2"}}, {Game: &contentv1.VersionRange{Max: "2"}}, {Engine: &contentv1.VersionRange{Min: "2"}},
			})
		}
	}
	for range children {
		e.Children = append(e.Children, &contentv1.Child{Tag: oneOf(r, RandomTags)})
	}
	return e
}

// RandomVersion gives a game or engine version on either side of the random packs' ranges, or none.
func RandomVersion(r *rand.Rand) string { return oneOf(r, []string{"", "1", "2", "2", "2.0", "3"}) }

func oneOf[T any](r *rand.Rand, choices []T) T { return choices[r.IntN(len(choices))] }
