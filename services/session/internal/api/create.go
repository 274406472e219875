package api

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	contentv1 "github.com/stagecrew/stagecrew/gen/stagecrew/content/v1"
	resolverv1 "github.com/stagecrew/stagecrew/gen/stagecrew/resolver/v1"
	sessionv1 "github.com/stagecrew/stagecrew/gen/stagecrew/session/v1"
	"github.com/stagecrew/stagecrew/internal/apierror"
	"github.com/stagecrew/stagecrew/internal/experience"
	storev1 "github.com/stagecrew/stagecrew/internal/gen/stagecrew/sessionstore/v1"
	"github.com/stagecrew/stagecrew/internal/names"
	"github.com/stagecrew/stagecrew/services/session/internal/access"
	"github.com/stagecrew/stagecrew/services/session/internal/resolve"
	"github.com/stagecrew/stagecrew/services/session/internal/state"
	"github.com/stagecrew/stagecrew/services/session/internal/store"
	"github.com/stagecrew/stagecrew/services/session/internal/view"
)

const (
	defaultLease      = 10 * time.Second
	maxLease          = time.Hour
	maxLoadingTimeout = 24 * time.Hour
)

var errInstallMismatch = apierror.Define(codes.FailedPrecondition, "INSTALL_MISMATCH")

// CreateSession implements the SessionService.
func (s *Server) CreateSession(ctx context.Context, req *sessionv1.CreateSessionRequest) (*sessionv1.CreateSessionResponse, error) {
	caller, err := s.Gate.Admit(ctx, req, access.Servers|access.Hosts)
	if err != nil {
		return nil, err
	}
	settings, err := s.settings(req)
	if err != nil {
		return nil, err
	}
	disabled, err := s.Limits.disabledPacks(req.DisabledPacks)
	if err = cmp.Or(err, s.Limits.CheckInstall(req.Install)); err != nil {
		return nil, err
	}
	claim := state.Claim{Actor: caller.Actor, Receipt: receipt(caller, "create", req.RequestId)}
	session, err := s.change(ctx, caller.Key, func(seen *state.Session) (store.Transition, error) {
		if _, repeat := seen.Applied(claim.Receipt); repeat || seen.Live() {
			return repeatOf(claim, (*state.Session).Vacant), nil
		}
		install, first, err := s.start(ctx, caller.Key.Game, req, disabled)
		if err != nil {
			return nil, err
		}
		err = s.equip(ctx, &claim, caller.Key.Game, install, settings)
		var relay *storev1.RelayProcess
		if !settings.WithoutRelay {
			relay = s.Fleet.Pick()
		}
		return func(d *state.Draft) error { return d.Create(claim, settings, first, relay) }, err
	})
	if err != nil {
		return nil, err
	}
	decision := session.Head.Decision
	s.Log.Info("session created", "session", session.Key.String(), "epoch", session.Head.Authority.Epoch,
		"experience", decision.GetChain().GetTag(), "chosen_by", experience.DescribeSource(decision.GetStartSource()))
	proof, err := s.authorityTicket(session)
	return &sessionv1.CreateSessionResponse{Session: view.Session(session, view.Server), Ticket: proof}, err
}

func (s *Server) settings(req *sessionv1.CreateSessionRequest) (*storev1.Settings, error) {
	seats, seatsErr := s.Limits.capacity(req.MaxMembers)
	lease, leaseErr := duration("the lease", req.Lease, defaultLease, maxLease)
	loading, loadingErr := duration("the loading timeout", req.LoadingTimeout, s.Defaults.LoadingTimeout, maxLoadingTimeout)
	policy := state.Copy(req.Policy)
	policy.AutoDisconnect = cmp.Or(policy.AutoDisconnect, new(true))
	policy.SendManifestToClient = cmp.Or(policy.SendManifestToClient, new(s.Defaults.SendManifestToClient))
	return &storev1.Settings{
		Uid:            uuid.NewString(),
		Labels:         req.Labels,
		Endpoint:       req.Endpoint,
		MaxMembers:     seats,
		Policy:         policy,
		Lease:          durationpb.New((lease + time.Second - 1).Truncate(time.Second)),
		LoadingTimeout: durationpb.New(loading),
		WithoutRelay:   req.WithoutRelay,
	}, cmp.Or(seatsErr, leaseErr, loadingErr, checkLabels(req.Labels), checkText("the endpoint", req.Endpoint))
}

// start gives a new session's install, and its first decision if anything names one.
func (s *Server) start(ctx context.Context, game string, req *sessionv1.CreateSessionRequest, disabled []string) (resolve.Install, *sessionv1.Decision, error) {
	pinned, err := s.Resolver.Pin(ctx, game, req.Install)
	if err = cmp.Or(err, pinned.CheckWithdrawn(disabled)); err != nil {
		return resolve.Install{}, nil, err
	}
	chosen, err := s.Resolver.Choose(ctx, &resolverv1.ChooseExperienceRequest{
		Game: game, Install: pinned.Install, DisabledPacks: disabled, Start: req.Start,
	})
	if err != nil {
		return resolve.Install{}, nil, err
	}
	var first *sessionv1.Decision
	if chosen.Chain != nil {
		first = &sessionv1.Decision{
			Chain: chosen.Chain, DisabledPacks: disabled, StartSource: chosen.Source,
			Reason: fmt.Sprintf("Chosen at the start by %s.", experience.DescribeSource(chosen.Source)),
		}
	}
	install, err := resolve.Encode(pinned.Install)
	return install, first, err
}

// equip stores a claim's install and grants it a lease, unless it has one. If the claim then fails, both go by themselves.
func (s *Server) equip(ctx context.Context, claim *state.Claim, game string, install resolve.Install, settings *storev1.Settings) error {
	claim.Install = install.Digest
	err := s.Store.PutInstall(ctx, game, install.Digest, install.Bytes)
	if err == nil && claim.Lease == 0 {
		claim.Lease, err = s.Store.Grant(ctx, settings.Lease.AsDuration())
	}
	return err
}

// repeatOf answers a claim that needs no preparing, since it looks like a repeat or else bound to be refused.
func repeatOf(claim state.Claim, check func(*state.Session) error) store.Transition {
	return func(d *state.Draft) error {
		if repeat, err := d.RepeatsClaim(claim); repeat {
			return err
		}
		return cmp.Or(check(&d.Session), state.ErrStale)
	}
}

// ClaimSession implements the SessionService.
func (s *Server) ClaimSession(ctx context.Context, req *sessionv1.ClaimSessionRequest) (*sessionv1.ClaimSessionResponse, error) {
	caller, err := s.Gate.Admit(ctx, req, access.ServerSide)
	if err = cmp.Or(err, checkText("the endpoint", req.Endpoint)); err != nil {
		return nil, err
	}
	claim := state.Claim{Actor: caller.Actor, Endpoint: req.Endpoint}
	// Taking one's own session back is harmless to repeat, and must renew the lease each time.
	if caller.Actor.Epoch == 0 {
		if err := s.Limits.CheckInstall(req.Install); err != nil {
			return nil, err
		}
		claim.Receipt = receipt(caller, "claim", req.RequestId)
	}
	claimable := func(session *state.Session) error { return session.Claimable(caller.Actor) }
	var replaced int64
	session, err := s.change(ctx, caller.Key, func(seen *state.Session) (store.Transition, error) {
		if _, repeat := seen.Applied(claim.Receipt); repeat || claimable(seen) != nil {
			return repeatOf(claim, claimable), nil
		}
		install, err := s.successor(ctx, caller, seen, req.Install)
		if err != nil {
			return nil, err
		}
		err = s.equip(ctx, &claim, seen.Game, install, seen.Head.Settings)
		replaced = seen.Head.Authority.LeaseId
		return func(d *state.Draft) error { return d.Claim(claim, seen.Bases()) }, err
	})
	if err != nil {
		return nil, err
	}
	if caller.Actor.Epoch != 0 {
		s.revoke(ctx, replaced)
	}
	s.Log.Info("session claimed", "session", session.Key.String(), "epoch", session.Head.Authority.Epoch, "holder", names.Printable(session.Head.Authority.Holder))
	proof, err := s.authorityTicket(session)
	return &sessionv1.ClaimSessionResponse{Session: view.Session(session, view.Server), Ticket: proof}, err
}

// successor gives the install that a session would have after a claim, if it can run all that the session may need.
func (s *Server) successor(ctx context.Context, caller access.Caller, session *state.Session, offered *contentv1.Install) (resolve.Install, error) {
	// An authority that returns after an outage runs what it ran, and needs neither resolver nor catalog to say so.
	if caller.Actor.Epoch != 0 {
		digest := session.Head.Authority.Install
		return resolve.Install{Digest: digest, Bytes: s.Store.Install(session.Game, digest).Bytes}, nil
	}
	pinned, err := s.Resolver.Pin(ctx, session.Game, offered)
	if err != nil {
		return resolve.Install{}, err
	}
	install, err := resolve.Encode(pinned.Install)
	if err != nil {
		return resolve.Install{}, err
	}
	comparer := s.Resolver.Comparer(session.Game)
	for _, basis := range session.Bases() {
		v, err := comparer.Compare(ctx, basis, install)
		if err != nil {
			return resolve.Install{}, err
		}
		if shown := v.Whole; !shown.Match {
			if caller.Actor.Host {
				shown = v.ForPlayer
			}
			return resolve.Install{}, errInstallMismatch.New("this server's install does not match session %s. %s", session.Key, shown.Message).WithDetails(shown)
		}
	}
	return install, nil
}
