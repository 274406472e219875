package coalesce

import (
	"context"
	"testing"
	"time"
)

func TestCallersShareTheNextReadAndNeverTheOneUnderWay(t *testing.T) {
	started, answers := make(chan struct{}), make(chan int)
	reader := NewReader(time.Minute, func(context.Context) (int, error) {
		started <- struct{}{}
		return <-answers, nil
	})
	first := reader.Ask()
	<-started
	second, third := reader.Ask(), reader.Ask()
	answers <- 1
	<-started
	answers <- 2
	for round, want := range map[*Round[int]]int{first: 1, second: 2, third: 2} {
		if got, err := round.Wait(t.Context()); got != want || err != nil {
			t.Errorf("got %d and %v, want %d", got, err, want)
		}
	}
}
