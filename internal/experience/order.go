package experience

import "container/heap"

// order places the links. Among those whose wait is over, an extender goes first, the one whose last
// target was placed most recently; otherwise the one of least depth. Ties go to the lowest tag.
func (s *linkSet) order() []*node {
	type progress struct {
		waitingFor int
		depth      int
		place      int // from 1; 0 until placed, and for what is no link
	}
	t := s.tree
	state := make([]progress, len(t.nodes))
	for _, link := range s.links {
		for _, other := range t.waits[link] {
			if s.has(other) {
				state[link].waitingFor++
			}
		}
	}
	// Places are negated, so one rank serves both rules: every extender's is below every depth.
	rank := func(id int) int {
		lastTarget := 0
		for _, target := range t.targets[id] {
			lastTarget = max(lastTarget, state[target].place)
		}
		if lastTarget > 0 {
			return -lastTarget
		}
		return state[id].depth
	}

	ordered := make([]*node, 0, len(s.links))
	for ready := (queue{{id: t.base.id}}); len(ready) > 0; {
		id := ready.pop().id
		ordered = append(ordered, t.nodes[id])
		state[id].place = len(ordered)
		for _, waiter := range t.waiters[id] {
			if !s.has(waiter) {
				continue
			}
			state[waiter].depth = max(state[waiter].depth, state[id].depth+1)
			if state[waiter].waitingFor--; state[waiter].waitingFor == 0 {
				ready.push(entry{rank(waiter), waiter})
			}
		}
	}
	return ordered
}

// A queue gives out the entry of lowest rank, and then of lowest id.
type queue []entry

type entry struct{ rank, id int }

func (q *queue) push(e entry) { heap.Push(q, e) }
func (q *queue) pop() entry   { return heap.Pop(q).(entry) }

func (q *queue) Len() int      { return len(*q) }
func (q *queue) Swap(i, j int) { (*q)[i], (*q)[j] = (*q)[j], (*q)[i] }
func (q *queue) Push(e any)    { *q = append(*q, e.(entry)) }

func (q *queue) Less(i, j int) bool {
	a, b := (*q)[i], (*q)[j]
	return a.rank < b.rank || a.rank == b.rank && a.id < b.id
}

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
