package resolve

import (
	"fmt"
	"math/rand/v2"

	contentv1 "github.com/stagecrew/stagecrew/gen/stagecrew/content/v1"
)

const experiencesPerPack = 100

// makePacks makes an install whose every experience is a link of the chain for its last, so that the chain
// grows with the tree. Each has a parent and an optional dependency among the earlier ones, chosen at
// random, and extends a third; some also name one that is not installed. Tags are in no order.
func makePacks(size int) (packs []*contentv1.Pack, last string) {
	r := rand.New(rand.NewPCG(uint64(size), 0))
	tags := make([]string, size)
	for i, number := range r.Perm(size) {
		tags[i] = fmt.Sprintf("Experience.Mod.%05d", number)
		e := &contentv1.Experience{
			Tag:    tags[i],
			Guid:   fmt.Sprintf("%016x%016x", r.Uint64(), r.Uint64()),
			Base:   i == 0,
			Stages: []*contentv1.Stage{{Kind: "LoadAssets", Resources: []string{"/Game/" + tags[i]}}},
		}
		if i > 0 {
			e.AttachTo, e.OptionalDependencies, e.Extends = []string{tags[r.IntN(i)]}, []string{tags[r.IntN(i)]}, []string{tags[r.IntN(i)]}
		}
		if i%10 == 1 {
			e.OptionalDependencies = append(e.OptionalDependencies, "Experience.Absent")
		}
		if i%experiencesPerPack == 0 {
			packs = append(packs, &contentv1.Pack{Name: fmt.Sprintf("pack-%d-%d", size, len(packs)), Version: "1.0.0"})
		}
		packs[len(packs)-1].Experiences = append(packs[len(packs)-1].Experiences, e)
	}
	return packs, tags[size-1]
}
