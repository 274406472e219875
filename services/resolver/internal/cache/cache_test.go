package cache_test

import (
	"testing"

	"github.com/stagecrew/stagecrew/services/resolver/internal/cache"
)

func TestTablesShareOneBudgetAndTheLeastRecentlyUsedGoes(t *testing.T) {
	memory := cache.New(35_000, nil)
	numbers, words := cache.NewTable[int](memory, "number"), cache.NewTable[string](memory, "word")
	numbers.Put("a", 1, 10_000)
	words.Put("a", "one", 10_000)
	for range 5 {
		numbers.Put("b", 2, 10_000)
	}
	numbers.Get("a")
	words.Put("huge", "", 40_000)
	numbers.Put("c", 3, 10_000)

	for name, want := range map[string]int{"a": 1, "b": 2, "c": 3} {
		if got, _ := numbers.Get(name); got != want {
			t.Errorf("%s is %d, want %d", name, got, want)
		}
	}
	for _, name := range []string{"a", "huge"} {
		if _, ok := words.Get(name); ok {
			t.Errorf("the word %q was kept", name)
		}
	}
}
