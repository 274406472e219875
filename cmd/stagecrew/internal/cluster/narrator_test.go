package cluster

import (
	"slices"
	"testing"

	sessionv1 "github.com/stagecrew/stagecrew/gen/stagecrew/session/v1"
)

func TestAMemberIsToldOfOnlyWhenItsLineChanges(t *testing.T) {
	story := &narrator{toldOfMember: map[string]string{}}
	seated := &sessionv1.WatchSessionResponse{Members: []*sessionv1.Member{{Id: "ada"}}}
	left := &sessionv1.WatchSessionResponse{Departures: []*sessionv1.Departure{{Member: "ada", Cause: sessionv1.DepartureCause_DEPARTURE_CAUSE_LEFT}}}
	got := slices.Concat(story.sessionLines(seated), story.sessionLines(seated), story.sessionLines(left), story.sessionLines(seated))
	if want := []string{"member ada: Joined", "member ada: left", "member ada: Joined"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
