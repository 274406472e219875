package gamesessions

import (
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/endpoints/request"

	sessionv1 "github.com/stagecrew/stagecrew/gen/stagecrew/session/v1"
)

const resumeDelay = 500 * time.Millisecond

var errFellBehind = apierrors.NewResourceExpired("the changes since that resourceVersion are no longer known: list again")

var eventTypes = map[sessionv1.ChangeKind]watch.EventType{
	sessionv1.ChangeKind_CHANGE_KIND_ADDED:    watch.Added,
	sessionv1.ChangeKind_CHANGE_KIND_MODIFIED: watch.Modified,
	sessionv1.ChangeKind_CHANGE_KIND_REMOVED:  watch.Deleted,
}

// watcher turns the session service's watch into Kubernetes events. It has no queue: a slow caller
// holds up only its own stream, and is told to list again once the session service has moved on.
type watcher struct {
	sessions sessionv1.SessionServiceClient
	options  *internalversion.ListOptions
	// query resumes the watch. Its revision is 0 until the opening snapshot is whole.
	query *sessionv1.WatchSessionsRequest
	// inSnapshot is set once some of the opening snapshot has been passed on.
	inSnapshot bool
	events     chan watch.Event
	stop       context.CancelFunc
}

func (s *storage) Watch(ctx context.Context, options *internalversion.ListOptions) (watch.Interface, error) {
	after, err := parseVersion(options.ResourceVersion)
	if err != nil {
		return nil, err
	}
	if options.SendInitialEvents != nil && *options.SendInitialEvents {
		after = 0
	}
	game := request.NamespaceValue(ctx)
	ctx, stop := context.WithCancel(ctx)
	w := &watcher{
		sessions: s.sessions,
		options:  options,
		query:    &sessionv1.WatchSessionsRequest{Game: game, AllGames: game == metav1.NamespaceAll, LabelSelector: labelSelector(options), AfterStoreRevision: after},
		events:   make(chan watch.Event),
		stop:     stop,
	}
	go w.run(ctx)
	return w, nil
}

func (w *watcher) ResultChan() <-chan watch.Event { return w.events }
func (w *watcher) Stop()                          { w.stop() }

// run resumes on another replica when one goes, because `kubectl get --watch` would not come back by itself.
func (w *watcher) run(ctx context.Context) {
	defer close(w.events)
	for {
		err := w.follow(ctx)
		resumable := status.Code(err) == codes.Unavailable || errors.Is(err, io.EOF)
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, errFellBehind), resumable && w.inSnapshot:
			w.send(ctx, watch.Error, new(errFellBehind.Status()))
			return
		case !resumable:
			w.send(ctx, watch.Error, new(toStatus(err, "").Status()))
			return
		}
		select {
		case <-ctx.Done():
		case <-time.After(resumeDelay):
		}
	}
}

func (w *watcher) follow(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := w.sessions.WatchSessions(ctx, w.query, grpc.WaitForReady(true))
	if err != nil {
		return err
	}
	for {
		message, err := stream.Recv()
		if err != nil {
			return err
		}
		opening := w.query.GetAfterStoreRevision() == 0
		if message.GetSnapshot() && !opening {
			return errFellBehind
		}
		if !opening || w.options.SendInitialEvents == nil || *w.options.SendInitialEvents {
			w.sendChanges(ctx, message.GetChanges())
		}
		w.inSnapshot = opening && message.GetStoreRevision() == 0
		if message.GetStoreRevision() == 0 {
			continue
		}
		w.query.AfterStoreRevision = message.GetStoreRevision()
		if opening && w.options.AllowWatchBookmarks {
			w.send(ctx, watch.Bookmark, &GameSession{ObjectMeta: metav1.ObjectMeta{
				ResourceVersion: formatVersion(message.GetStoreRevision()),
				Annotations:     map[string]string{metav1.InitialEventsAnnotationKey: "true"},
			}})
		}
	}
}

func (w *watcher) sendChanges(ctx context.Context, changes []*sessionv1.SessionChange) {
	for _, change := range changes {
		if matchesFields(w.options, change.GetSession()) {
			w.send(ctx, eventTypes[change.GetKind()], fromProto(change.GetSession()))
		}
	}
}

func (w *watcher) send(ctx context.Context, eventType watch.EventType, object runtime.Object) {
	select {
	case w.events <- watch.Event{Type: eventType, Object: object}:
	case <-ctx.Done():
	}
}
