package resolve

import (
	"fmt"
	"strings"
	"testing"
)

func TestACacheKeepsTheLatestWithinBothBounds(t *testing.T) {
	c := newCache[string](3, 100, func(text string) int { return len(text) })
	for _, step := range []struct {
		key   string
		bytes int
		kept  string
	}{
		{"a", 40, "[a]"},
		{"a", 40, "[a]"},
		{"b", 60, "[a b]"},
		{"c", 1, "[b c]"},
		{"d", 1, "[b c d]"},
		{"e", 1, "[c d e]"},
		{"f", 98, "[d e f]"},
		{"g", 101, "[]"},
		{"h", 100, "[h]"},
	} {
		c.add(step.key, strings.Repeat("x", step.bytes))
		if kept := fmt.Sprint(c.entries.Keys()); kept != step.kept {
			t.Fatalf("after %s it keeps %s, want %s", step.key, kept, step.kept)
		}
	}
}
