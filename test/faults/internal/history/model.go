// Package history makes concurrent calls on sessions, records them, and checks the record against a model of a
// session as one copy on one machine. It also follows the sessions as watchers do, and checks what they are told.
package history

import (
	"fmt"
	"math/bits"

	"github.com/anishathalye/porcupine"
)

// verb is a kind of call.
type verb string

const (
	create    verb = "create"
	claim     verb = "claim"
	release   verb = "release"
	heartbeat verb = "heartbeat"
	decide    verb = "switch"
	join      verb = "join"
	kick      verb = "kick"
	get       verb = "get"
	list      verb = "list members"
)

// The outcomes of a call: ok, maybe, or the reason for a refusal.
const (
	ok = "OK"
	// maybe is the outcome of a copy of a request that was never answered. It may apply at any later time.
	maybe      = "MAYBE"
	notFound   = "SESSION_NOT_FOUND"
	exists     = "SESSION_EXISTS"
	held       = "SESSION_HELD"
	orphaned   = "ORPHANED"
	superseded = "SUPERSEDED"
	conflict   = "REVISION_CONFLICT"
	full       = "SESSION_FULL"
	notAMember = "NOT_A_MEMBER"
)

const (
	seats   = 3
	players = 6
	// unknownEpoch was granted, but no reply has told of it yet.
	unknownEpoch = -1
)

// party is a set of players, one to a bit.
type party uint8

func (p party) size() int { return bits.OnesCount8(uint8(p)) }

type request struct {
	verb verb
	// id is the request id and, in a switch, the decision's reason.
	id string
	// epoch is 0 from an admin or a matchmaker.
	epoch int64
	// expected is a switch's expected revision, or 0.
	expected int64
	party    party
	// lapses says that the session's lease is short enough to run out at any moment.
	lapses bool
}

type reply struct {
	outcome string
	// repeated says that an earlier copy of the request went unanswered.
	repeated        bool
	epoch, revision int64
	decision        string
	members         party
	memberCount     int
}

// session is the model. Its zero value is a name that no session has.
type session struct {
	// floor is the highest epoch that is known to have been granted.
	epoch, floor int64
	// released says that the authority has given the session up.
	released bool
	revision int64
	// decision is the id of the latest switch.
	decision string
	members  party
}

var model = porcupine.Model{
	Init: func() any { return session{} },
	Step: func(state, input, output any) (bool, any) {
		return state.(session).step(input.(request), output.(reply))
	},
	DescribeOperation: func(input, output any) string { return fmt.Sprintf("%+v → %+v", input, output) },
	DescribeState:     func(state any) string { return fmt.Sprintf("%+v", state) },
}

// step says whether a session could give a reply to a request, and what it then becomes.
func (s session) step(in request, out reply) (bool, session) {
	refusal := s.refusal(in)
	grants := in.verb == create || in.verb == claim
	switch {
	case out.outcome == maybe && refusal != "":
		return true, s
	case out.outcome == maybe, out.outcome == superseded && out.repeated && refusal == "" && (grants || in.verb == release):
		// In the second case the first copy applied, and a successor came before the repeat.
		return true, s.apply(in, unknownEpoch)
	case out.outcome == held:
		return in.verb == claim && s.epoch != 0, s
	case out.outcome == orphaned:
		return in.verb == heartbeat && refusal == "" && (s.released || in.lapses), s
	case out.outcome != ok || refusal != "":
		return out.outcome == refusal, s
	}

	next := s.apply(in, out.epoch)
	switch in.verb {
	case create, claim:
		return out.epoch > s.floor, next
	case decide:
		return out.revision == next.revision, next
	case list:
		return out.members == s.members, next
	case get:
		if s.epoch == unknownEpoch && out.epoch > s.floor {
			next.epoch, next.floor = out.epoch, out.epoch
		}
		return out.epoch == next.epoch && out.revision == s.revision && out.decision == s.decision && out.memberCount == s.members.size(), next
	default:
		return true, next
	}
}

// refusal gives the reason for which the session must refuse a request, or "".
func (s session) refusal(in request) string {
	switch {
	case in.verb == create && s.epoch != 0:
		return exists
	case in.verb != create && s.epoch == 0:
		return notFound
	case in.epoch != 0 && in.epoch != s.epoch:
		return superseded
	case in.verb == claim && !s.released && !in.lapses:
		return held
	case in.verb == decide && in.expected != 0 && in.expected != s.revision:
		return conflict
	case in.verb == join && (s.members|in.party).size() > seats:
		return full
	case in.verb == kick && s.members&in.party == 0:
		return notAMember
	default:
		return ""
	}
}

func (s session) apply(in request, granted int64) session {
	switch in.verb {
	case create, claim:
		s.epoch, s.floor, s.released, s.revision = granted, max(s.floor, granted), false, max(s.revision, 1)
	case release:
		s.released = true
	case decide:
		s.revision, s.decision = s.revision+1, in.id
	case join:
		s.members |= in.party
	case kick:
		s.members &^= in.party
	}
	return s
}
