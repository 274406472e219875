// Package cache keeps the resolver's packs, builds and trees within one budget of memory.
// When it is full, what was used least recently goes. It is safe for concurrent use.
package cache

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// overhead is roughly what the cache itself spends on an entry.
const overhead = 256

// Cache is the budget that its tables share.
type Cache struct {
	maxBytes  int
	lookups   *prometheus.CounterVec
	evictions prometheus.Counter
	size      prometheus.Gauge

	mu      sync.Mutex
	entries *simplelru.LRU[key, entry]
	bytes   int // the sum over entries, never above maxBytes
}

type key struct{ table, name string }

type entry struct {
	value any
	bytes int
}

// New makes a cache. Without a registerer, its metrics go nowhere.
func New(maxBytes int, metrics prometheus.Registerer) *Cache {
	entries, _ := simplelru.NewLRU[key, entry](math.MaxInt, nil) // fails only for a size below one
	factory := promauto.With(metrics)
	return &Cache{
		maxBytes: maxBytes,
		entries:  entries,
		lookups: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "stagecrew_resolver_cache_lookups_total", Help: "Lookups in the cache, by what was sought and whether it was there.",
		}, []string{"kind", "result"}),
		evictions: factory.NewCounter(prometheus.CounterOpts{
			Name: "stagecrew_resolver_cache_evictions_total", Help: "Entries dropped, or not kept, for lack of room.",
		}),
		size: factory.NewGauge(prometheus.GaugeOpts{
			Name: "stagecrew_resolver_cache_bytes", Help: "The estimated memory of everything cached.",
		}),
	}
}

// A Table is the part of a cache that holds one kind of value.
type Table[V any] struct {
	cache        *Cache
	kind         string
	hits, misses prometheus.Counter
}

// NewTable adds a table, whose kind no other has.
func NewTable[V any](c *Cache, kind string) Table[V] {
	return Table[V]{c, kind, c.lookups.WithLabelValues(kind, "hit"), c.lookups.WithLabelValues(kind, "miss")}
}

// Get gives the value with a name, if the cache still has it.
func (t Table[V]) Get(name string) (value V, ok bool) {
	t.cache.mu.Lock()
	found, ok := t.cache.entries.Get(key{t.kind, name})
	t.cache.mu.Unlock()
	if !ok {
		t.misses.Inc()
		return value, false
	}
	t.hits.Inc()
	return found.value.(V), true
}

// Peek is Get for a second look, which the metrics don't count.
func (t Table[V]) Peek(name string) (value V, ok bool) {
	t.cache.mu.Lock()
	defer t.cache.mu.Unlock()
	found, _ := t.cache.entries.Peek(key{t.kind, name})
	value, ok = found.value.(V)
	return value, ok
}

// Put keeps a value that holds about so many bytes, unless it alone would overfill the cache.
func (t Table[V]) Put(name string, value V, bytes int) {
	c, added := t.cache, entry{value, bytes + len(name) + overhead}
	if added.bytes > c.maxBytes {
		c.evictions.Inc()
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	replaced, _ := c.entries.Peek(key{t.kind, name})
	c.entries.Add(key{t.kind, name}, added)
	for c.bytes += added.bytes - replaced.bytes; c.bytes > c.maxBytes; c.evictions.Inc() {
		_, oldest, _ := c.entries.RemoveOldest()
		c.bytes -= oldest.bytes
	}
	c.size.Set(float64(c.bytes))
}
