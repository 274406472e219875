package world

import "slices"

// pool keeps a bounded number of values for reuse, as they were left.
type pool[T any] []*T

func (p *pool[T]) get() *T {
	if len(*p) == 0 {
		return new(T)
	}
	value := (*p)[len(*p)-1]
	removeAt((*[]*T)(p), len(*p)-1)
	return value
}

func (p *pool[T]) put(value *T) {
	if len(*p) < 1<<14 {
		*p = append(*p, value)
	}
}

// removeAt fills the gap with the last element, and returns it so that its index can be corrected.
func removeAt[T any](list *[]T, i int) (moved T) {
	s, last := *list, len(*list)-1
	moved = s[last]
	s[i] = moved
	clear(s[last:])
	*list = s[:last]
	return moved
}

// emptied returns list with no elements, and holding on to none.
func emptied[T any](list []T) []T {
	clear(list)
	return list[:0]
}

// ranking is a heap with the highest score first. container/heap would allocate for each element.
type ranking[T any] []scored[T]

type scored[T any] struct {
	item  T
	score float64
}

func (h ranking[T]) order() {
	for i := len(h)/2 - 1; i >= 0; i-- {
		h.sink(i)
	}
}

func (h *ranking[T]) pop() T {
	best := (*h)[0].item
	removeAt((*[]scored[T])(h), 0)
	h.sink(0)
	return best
}

func (h ranking[T]) sink(i int) {
	for child := 2*i + 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) && h[child+1].score > h[child].score {
			child++
		}
		if h[child].score <= h[i].score {
			return
		}
		h[i], h[child] = h[child], h[i]
	}
}

// appendSparingly is append for lists that there are very many of. It leaves an eighth spare, rather than up to half.
func appendSparingly[T any](list []T, value T) []T {
	if len(list) == cap(list) {
		list = append(slices.Grow([]T(nil), len(list)+len(list)/8+8), list...)
	}
	return append(list, value)
}

// trimmed lets go of the memory that a burst, such as a snapshot, has left in a list that is short again.
func trimmed[T any](list []T, used int) []T {
	if cap(list) > 256 && used < cap(list)/8 {
		return append([]T(nil), list...)
	}
	return list
}
