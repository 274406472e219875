package resolve

import (
	contentv1 "github.com/stagecrew/stagecrew/gen/stagecrew/content/v1"
	"github.com/stagecrew/stagecrew/internal/names"
	"github.com/stagecrew/stagecrew/services/session/internal/state"
)

// LogMismatch writes a whole verdict to the log, unless it is a match.
func (c *Client) LogMismatch(key state.Key, member string, whole *contentv1.Verdict) {
	if whole.GetMatch() {
		return
	}
	c.metrics.Mismatches.Inc()
	differences := make([]string, len(whole.GetDifferences()))
	for i, d := range whole.GetDifferences() {
		differences[i] = names.Printable(d.Message)
	}
	c.log.Warn("a player's install does not match", "session", key.String(), "member", names.Printable(member),
		"can_play", whole.GetCanPlay(), "differences", differences)
}

// LogNewMismatches logs the members whom this version of a session found not to match its decision.
func (c *Client) LogNewMismatches(s *state.Session) {
	for _, n := range s.Mismatches.Changed() {
		if m := s.Mismatches.Get(n); m != nil && m.Revision == s.Head.Decision.GetRevision() {
			c.LogMismatch(s.Key, m.Member, m.Verdict)
		}
	}
}
