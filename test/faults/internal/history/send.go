package history

import (
	"context"
	"strconv"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	sessionv1 "github.com/stagecrew/stagecrew/gen/stagecrew/session/v1"
	"github.com/stagecrew/stagecrew/test/faults/internal/rig"
)

// send makes one attempt at a request. It gives the session too, if the reply has it.
func send(ctx context.Context, to sessionv1.SessionServiceClient, name string, in request) (reply, *sessionv1.Session, error) {
	switch in.verb {
	case create:
		lease := time.Hour
		if in.lapses {
			lease = time.Second
		}
		r, err := to.CreateSession(ctx, &sessionv1.CreateSessionRequest{
			Session: name, RequestId: in.id, Install: rig.Install.Proto(), MaxMembers: seats, Lease: durationpb.New(lease), WithoutRelay: true,
		})
		return reply{epoch: r.GetSession().GetAuthority().GetEpoch()}, r.GetSession(), err
	case claim:
		r, err := to.ClaimSession(ctx, &sessionv1.ClaimSessionRequest{Session: name, RequestId: in.id, Install: rig.Install.Proto()})
		return reply{epoch: r.GetSession().GetAuthority().GetEpoch()}, r.GetSession(), err
	case release:
		_, err := to.ReleaseSession(ctx, &sessionv1.ReleaseSessionRequest{Session: name, Epoch: in.epoch})
		return reply{}, nil, err
	case heartbeat:
		_, err := to.Heartbeat(ctx, &sessionv1.HeartbeatRequest{Session: name, Epoch: in.epoch})
		return reply{}, nil, err
	case decide:
		switching := &sessionv1.SetExperienceRequest{Session: name, RequestId: in.id, Epoch: in.epoch, Experience: "Experience.Salvage", Reason: in.id}
		if in.expected != 0 {
			switching.ExpectedRevision = &in.expected
		}
		r, err := to.SetExperience(ctx, switching)
		return reply{revision: r.GetRevision()}, r.GetSession(), err
	case join:
		joining := &sessionv1.JoinRequest{Session: name, RequestId: in.id, Epoch: in.epoch}
		for _, id := range in.party.ids() {
			joining.Players = append(joining.Players, &sessionv1.Player{Id: id, Install: rig.Install.Proto()})
		}
		r, err := to.Join(ctx, joining)
		return reply{}, r.GetSession(), err
	case kick:
		_, err := to.Kick(ctx, &sessionv1.KickRequest{Session: name, RequestId: in.id, Epoch: in.epoch, Member: in.party.ids()[0]})
		return reply{}, nil, err
	case list:
		r, err := to.ListMembers(ctx, &sessionv1.ListMembersRequest{Session: name})
		var out reply
		for _, m := range r.GetMembers() {
			out.members |= 1 << rig.Must(strconv.Atoi(m.GetId()))
		}
		return out, nil, err
	default:
		r, err := to.GetSession(ctx, &sessionv1.GetSessionRequest{Session: name})
		return stateOf(r.GetSession()), r.GetSession(), err
	}
}

func stateOf(s *sessionv1.Session) reply {
	out := reply{epoch: s.GetAuthority().GetEpoch(), revision: s.GetDecision().GetRevision(), memberCount: int(s.GetMemberCount())}
	if out.revision > 1 {
		out.decision = s.GetDecision().GetReason()
	}
	return out
}

func (p party) ids() (ids []string) {
	for i := range players {
		if p&(1<<i) != 0 {
			ids = append(ids, strconv.Itoa(i))
		}
	}
	return ids
}
