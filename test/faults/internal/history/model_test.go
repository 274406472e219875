package history

import (
	"testing"

	"github.com/anishathalye/porcupine"
)

func TestModelRefusesEachBrokenGuarantee(t *testing.T) {
	type call struct {
		in  request
		out reply
	}
	start := []call{
		{request{verb: create}, reply{outcome: ok, epoch: 5}},
		{request{verb: decide, id: "a", epoch: 5}, reply{outcome: ok, revision: 2}},
		{request{verb: join, party: 0b11}, reply{outcome: ok}},
		{request{verb: release, epoch: 5}, reply{outcome: ok}},
		{request{verb: claim}, reply{outcome: ok, epoch: 9}},
	}
	current := reply{outcome: ok, epoch: 9, revision: 2, decision: "a", memberCount: 2}
	for name, test := range map[string]struct {
		in           request
		right, wrong reply
	}{
		"a lost switch":          {request{verb: get}, current, reply{outcome: ok, epoch: 9, revision: 1, memberCount: 2}},
		"a lost join":            {request{verb: list}, reply{outcome: ok, members: 0b11}, reply{outcome: ok, members: 0b01}},
		"a switch applied twice": {request{verb: decide}, reply{outcome: ok, revision: 3}, reply{outcome: ok, revision: 4}},
		"two authorities":        {request{verb: decide, epoch: 5}, reply{outcome: superseded}, reply{outcome: ok, revision: 3}},
		"two creators":           {request{verb: create}, reply{outcome: exists}, reply{outcome: ok, epoch: 12}},
		"a stolen session":       {request{verb: claim}, reply{outcome: held}, reply{outcome: ok, epoch: 12}},
		"an epoch used twice":    {request{verb: claim, lapses: true}, reply{outcome: ok, epoch: 12}, reply{outcome: ok, epoch: 9}},
		"a seat too many":        {request{verb: join, party: 0b1100}, reply{outcome: full}, reply{outcome: ok}},
	} {
		for out, want := range map[reply]bool{test.right: true, test.wrong: false} {
			var calls []porcupine.Operation
			for i, c := range append(start, call{test.in, out}) {
				calls = append(calls, porcupine.Operation{Input: c.in, Output: c.out, Call: int64(2 * i), Return: int64(2*i + 1)})
			}
			if got := porcupine.CheckOperations(model, calls); got != want {
				t.Errorf("%s: the model says %v of %+v", name, got, out)
			}
		}
	}
}
