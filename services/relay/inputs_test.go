package relay_test

import (
	"slices"
	"strings"
	"testing"

	relayv1 "github.com/stagecrew/stagecrew/gen/stagecrew/relay/v1"
	"github.com/stagecrew/stagecrew/services/relay"
)

func TestInputsArriveInOrderAndAtMostOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, relay.Limits{})
	ann := r.view(overGRPC, member("ann"))
	for _, sequence := range []uint64{0, 1, 3, 3, 2} {
		ann.input(sequence, "a")
	}
	r.awaitMetric("inputs_total repeated", 3)

	ann = r.view(overJSON, member("ann"))
	if ann.welcome.GetLastSequence() != 3 {
		t.Errorf("welcome %v", ann.welcome)
	}
	ann.input(3, "b")
	ann.input(4, "b")
	if got, want := r.publish(overGRPC, epoch(5)).inputs(3), []string{"ann 1 a", "ann 3 a", "ann 4 b"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	successor := r.publish(overGRPC, epoch(6))
	ann.input(5, "c")
	if got := successor.inputs(1); !slices.Equal(got, []string{"ann 5 c"}) {
		t.Errorf("the successor got %q", got)
	}
}

func TestInputsGoOnFromWhatAnotherRelayTook(t *testing.T) {
	t.Parallel()
	r := newRig(t, relay.Limits{})
	processed := &relayv1.Operation{Kind: &relayv1.Operation_Member{Member: &relayv1.Member{Id: "ann", LastInput: new(uint64(500))}}}
	r.publish(overGRPC, epoch(5)).write(processed, move(1, 2))
	r.view(overGRPC, member("bob")).sees(1, 2)
	if welcome := r.view(overGRPC, member("ann")).welcome; welcome.GetLastSequence() != 500 {
		t.Errorf("welcome %v", welcome)
	}
}

func TestInputLimitsHoldJustBelowAndAbove(t *testing.T) {
	onEveryTransport(t, func(t *testing.T, transport string) {
		r := newRig(t, relay.Limits{})
		ann, bob, game := r.view(transport, member("ann")), r.view(transport, member("bob")), r.publish(transport, epoch(5))
		ann.input(1, strings.Repeat("x", 4096))
		game.inputs(1)
		ann.input(2, strings.Repeat("x", 4097))
		ann.endsWith("LIMIT_EXCEEDED", "4097")

		for sequence := range uint64(240) {
			bob.input(sequence+1, "x")
		}
		game.inputs(240)
		for sequence := range uint64(10_000) {
			bob.input(sequence+241, "x")
		}
		bob.endsWith("LIMIT_EXCEEDED", "240 inputs a second")
	})
}

func TestOneMemberCannotFillTheInputQueue(t *testing.T) {
	t.Parallel()
	r := newRig(t, relay.Limits{InputQueueBytes: 16 * 2500})
	ann, bob := r.view(overGRPC, member("ann")), r.view(overGRPC, member("bob"))
	for sequence := range uint64(100) {
		ann.input(sequence+1, strings.Repeat("x", 1000))
	}
	r.awaitMetric("inputs_total overflowed", 98)
	bob.input(1, "heard")
	game := r.publish(overGRPC, epoch(5))
	if got := game.inputs(3); got[2] != "bob 1 heard" {
		t.Errorf("got %.20q", got)
	}
	ann.input(101, "again")
	if got := game.inputs(1); got[0] != "ann 101 again" {
		t.Errorf("got %.20q", got)
	}
}
