// Package content keeps the catalog in step with the cluster's Pack and Build resources.
//
// Whatever a resource describes is published in the game that its namespace names, and is withdrawn once
// no resource there describes it. Content that was published by other means is left alone. A finalizer
// holds a deletion until the catalog has heard of it, and every resource is published again at intervals,
// so it doesn't matter which side was down, or for how long.
package content

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	catalogv1 "github.com/stagecrew/stagecrew/gen/stagecrew/catalog/v1"
)

const (
	digestIndex   = "digest"
	firstRetry    = 100 * time.Millisecond
	slowestRetry  = 30 * time.Second
	reconcileTime = 30 * time.Second
)

var groupVersion = schema.GroupVersion{Group: "stagecrew.dev", Version: "v1"}

// shelf is the catalog's store for one kind of resource.
type shelf interface {
	// identify says what the spec would be published as. It is nil for a spec that could never be.
	identify(resource *unstructured.Unstructured) *entry
	publish(ctx context.Context, resource *unstructured.Unstructured) (receipt, error)
	// withdraw does nothing unless the catalog holds exactly this.
	withdraw(ctx context.Context, game string, published *entry) error
}

// receipt is the catalog's answer to a publication.
type receipt struct {
	entry    *entry
	changed  bool
	warnings []string
}

// Register adds the controllers to a manager. Each resource is published again after resync.
func Register(ctx context.Context, m manager.Manager, catalog catalogv1.CatalogServiceClient, resync time.Duration) error {
	for kind, shelf := range map[string]shelf{"Pack": packs{catalog}, "Build": builds{catalog}} {
		r := &reconciler{
			kind:    groupVersion.WithKind(kind),
			shelf:   shelf,
			cache:   m.GetCache(),
			cluster: m.GetClient(),
			events:  m.GetEventRecorder("stagecrew-operator"),
			resync:  resync,
		}
		if err := m.GetFieldIndexer().IndexField(ctx, r.newResource(), digestIndex, r.digests); err != nil {
			return err
		}
		err := builder.ControllerManagedBy(m).
			For(r.newResource(), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
			WithOptions(controller.Options{
				// Only one, so that a withdrawal never races the publication of the same content.
				MaxConcurrentReconciles: 1,
				ReconciliationTimeout:   reconcileTime,
				RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](firstRetry, slowestRetry),
			}).
			Complete(r)
		if err != nil {
			return err
		}
	}
	return nil
}

// digests indexes a resource by the content that it keeps published.
func (r *reconciler) digests(object client.Object) []string {
	var digests []string
	for _, e := range r.entries(object.(*unstructured.Unstructured)) {
		digests = append(digests, e.Digest)
	}
	return digests
}
