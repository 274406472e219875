package gamesessions

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta/table"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

var columns = []metav1.TableColumnDefinition{
	{Name: "Name", Type: "string", Format: "name"},
	{Name: "Experience", Type: "string"},
	{Name: "Phase", Type: "string"},
	{Name: "Ready", Type: "string", Description: "Members who have loaded the decision, out of all members."},
	{Name: "Relay", Type: "string"},
	{Name: "Age", Type: "string"},
	{Name: "Revision", Type: "integer", Priority: 1},
	{Name: "Endpoint", Type: "string", Priority: 1},
	{Name: "Decided by", Type: "string", Priority: 1},
}

// ConvertToTable gives what `kubectl get` prints.
func (*storage) ConvertToTable(_ context.Context, object, options runtime.Object) (*metav1.Table, error) {
	result := &metav1.Table{}
	if o, ok := options.(*metav1.TableOptions); !ok || o == nil || !o.NoHeaders {
		result.ColumnDefinitions = columns
	}
	switch object := object.(type) {
	case *GameSession:
		result.ResourceVersion = object.ResourceVersion
	case *GameSessionList:
		result.ListMeta = object.ListMeta
	default:
		return result, nil // the Status that answers a deletion
	}
	var err error
	result.Rows, err = table.MetaToTableRow(object, func(item runtime.Object, _ metav1.Object, name, age string) ([]any, error) {
		const none = "<none>"
		s := item.(*GameSession)
		return []any{
			name,
			cmp.Or(s.Spec.Experience, none),
			s.Status.Phase,
			fmt.Sprintf("%d/%d", s.Status.Members.Ready, s.Status.Members.Count),
			cmp.Or(s.Status.Relay.Name, none),
			age,
			s.Status.Decision.Revision,
			cmp.Or(s.Status.Authority.Endpoint, none),
			cmp.Or(s.Status.Decision.DecidedBy, none),
		}, nil
	})
	return result, err
}
