package resolve

import (
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
)

// cache holds at most so many answers, of so many bytes in all, and drops what was used longest ago.
// It is safe for concurrent use.
type cache[K comparable, V any] struct {
	entries  *lru.Cache[K, entry[V]]
	size     func(V) int
	bytes    atomic.Int64
	maxBytes int64
}

type entry[V any] struct {
	value V
	bytes int64
}

func newCache[K comparable, V any](maxEntries int, maxBytes int64, size func(V) int) *cache[K, V] {
	c := &cache[K, V]{size: size, maxBytes: maxBytes}
	c.entries, _ = lru.NewWithEvict(maxEntries, func(_ K, e entry[V]) { c.bytes.Add(-e.bytes) }) // only a size below 1 fails
	return c
}

func (c *cache[K, V]) get(key K) (V, bool) {
	e, ok := c.entries.Get(key)
	return e.value, ok
}

func (c *cache[K, V]) add(key K, value V) {
	e := entry[V]{value: value, bytes: int64(c.size(value))}
	if had, _ := c.entries.ContainsOrAdd(key, e); had {
		return
	}
	c.bytes.Add(e.bytes)
	for more := true; more && c.bytes.Load() > c.maxBytes; {
		_, _, more = c.entries.RemoveOldest()
	}
}

// remember gives an answer from the cache, or else finds it and keeps it.
func (c *cache[K, V]) remember(key K, find func() (V, error)) (V, error) {
	if answer, ok := c.get(key); ok {
		return answer, nil
	}
	answer, err := find()
	if err == nil {
		c.add(key, answer)
	}
	return answer, err
}
