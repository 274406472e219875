package control

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/stagecrew/stagecrew/bench/internal/harness"
	sessionv1 "github.com/stagecrew/stagecrew/gen/stagecrew/session/v1"
)

const (
	memberCount = 1000
	switchCount = 21
	floorSend   = "/bench.Floor/Send"
)

// audience is streams, each on its own connection, that all get one message at a time.
type audience struct {
	arrivals chan arrival
}

type arrival struct {
	at      time.Time
	message *sessionv1.WatchSessionResponse
	err     error
}

// timeSwitches takes the time from asking for a switch until 99% of the members have it, and the same for a
// server that only writes that message to as many streams. The two take turns, under the fleet's heartbeats.
func timeSwitches(ctx context.Context, r *harness.Round, c *cluster) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	floor, err := r.StartServer(ctx, harness.ServerCore, "floor")
	if err != nil {
		return err
	}
	trigger, err := c.dial(floor)
	if err != nil {
		return err
	}
	client, err := c.client()
	if err != nil {
		return err
	}
	members, err := seatMembers(ctx, c, client)
	if err != nil {
		return c.session.Explain(err)
	}
	listeners, err := gather(ctx, c, floor, make([]string, memberCount))
	if err != nil {
		return floor.Explain(err)
	}

	var ours, floors []time.Duration
	for n := range switchCount {
		p99, message, err := members.time(ctx, int64(n+2), func() error {
			_, err := client.SetExperience(ctx, &sessionv1.SetExperienceRequest{Session: "watched", Experience: modes[(n+1)%2]})
			return err
		})
		if err != nil {
			return c.session.Explain(err)
		}
		floorP99, _, err := listeners.time(ctx, int64(n+2), func() error { return trigger.Invoke(ctx, floorSend, message, &emptypb.Empty{}) })
		if err != nil {
			return floor.Explain(err)
		}
		ours, floors = append(ours, p99), append(floors, floorP99)
	}
	switchP99, floorP99 := harness.Percentile(ours, 0.5), harness.Percentile(floors, 0.5)
	r.Record("switch_p99_ms", switchP99.Seconds()*1000)
	r.Record("floor_p99_ms", floorP99.Seconds()*1000)
	r.Record("switch_p99_vs_floor", float64(switchP99)/float64(floorP99))
	return nil
}

func seatMembers(ctx context.Context, c *cluster, client sessionv1.SessionServiceClient) (*audience, error) {
	if _, err := client.CreateSession(ctx, &sessionv1.CreateSessionRequest{Session: "watched", Install: fleetInstall, Lease: durationpb.New(time.Hour)}); err != nil {
		return nil, err
	}
	party := &sessionv1.JoinRequest{Session: "watched"}
	for n := range memberCount {
		party.Players = append(party.Players, &sessionv1.Player{Id: fmt.Sprint("player-", n), Install: fleetInstall})
	}
	joined, err := client.Join(ctx, party)
	if err != nil {
		return nil, err
	}
	var tickets []string
	for _, admission := range joined.Admissions {
		tickets = append(tickets, admission.Ticket.GetToken())
	}
	return gather(ctx, c, c.session, tickets)
}

// gather opens a watch with each ticket, and waits for their first messages.
func gather(ctx context.Context, c *cluster, server *harness.Process, tickets []string) (*audience, error) {
	a := &audience{arrivals: make(chan arrival, len(tickets))}
	var opening errgroup.Group
	opening.SetLimit(callers)
	for _, ticket := range tickets {
		opening.Go(func() error {
			conn, err := c.dial(server)
			if err != nil {
				return err
			}
			bearer := metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+ticket)
			watch, err := sessionv1.NewSessionServiceClient(conn).WatchSession(bearer, &sessionv1.WatchSessionRequest{})
			if err == nil {
				_, err = watch.Recv()
			}
			if err == nil {
				go a.listen(ctx, watch)
			}
			return err
		})
	}
	return a, opening.Wait()
}

func (a *audience) listen(ctx context.Context, watch sessionv1.SessionService_WatchSessionClient) {
	for err := error(nil); err == nil; {
		var message *sessionv1.WatchSessionResponse
		message, err = watch.Recv()
		select {
		case a.arrivals <- arrival{at: time.Now(), message: message, err: err}:
		case <-ctx.Done():
		}
	}
}

// time gives how long after the start of cause 99% of the audience had the decision with a revision, and the message.
func (a *audience) time(ctx context.Context, revision int64, cause func() error) (time.Duration, *sessionv1.WatchSessionResponse, error) {
	time.Sleep(50 * time.Millisecond) // Let the last round's work drain away.
	start := time.Now()
	if err := cause(); err != nil {
		return 0, nil, err
	}
	var last arrival
	delays := make([]time.Duration, cap(a.arrivals))
	for i := range delays {
		select {
		case last = <-a.arrivals:
		case <-ctx.Done():
			return 0, nil, ctx.Err()
		}
		if got := last.message.GetSession().GetDecision().GetRevision(); got != revision {
			return 0, nil, errors.Join(last.err, fmt.Errorf("a watcher got revision %d, not %d", got, revision))
		}
		delays[i] = last.at.Sub(start)
	}
	return harness.Percentile(delays, 0.99), last.message, nil
}

// serveFloor answers WatchSession, and writes each message that it is sent to all of those streams.
func serveFloor(ctx context.Context, addr string, _ []string) error {
	var mu sync.Mutex
	var streams []grpc.ServerStream
	watch := func(_ any, stream grpc.ServerStream) error {
		mu.Lock()
		streams = append(streams, stream)
		err := stream.SendMsg(&sessionv1.WatchSessionResponse{})
		mu.Unlock()
		<-stream.Context().Done()
		return err
	}
	send := func(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		// Every field is unknown to Empty, so it holds the bytes as they came, and marshalling only copies them.
		ready := &emptypb.Empty{}
		err := decode(ready)
		mu.Lock()
		defer mu.Unlock()
		for _, stream := range streams {
			err = errors.Join(err, stream.SendMsg(ready))
		}
		return &emptypb.Empty{}, err
	}
	service := &grpc.ServiceDesc{ServiceName: "bench.Floor", Methods: []grpc.MethodDesc{{MethodName: "Send", Handler: send}}}
	return serveBare(ctx, addr, service, grpc.UnknownServiceHandler(watch))
}
