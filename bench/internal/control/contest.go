package control

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stagecrew/stagecrew/bench/internal/harness"
)

// turns is how many pieces a window is taken in. A shared machine's speed drifts within seconds, and a ratio
// of two rates says little unless both had the same machine.
const turns = 5

// step makes one call and checks its answer.
type step func(context.Context) error

// A contender is a server with its callers, and what they have achieved so far.
type contender struct {
	server *harness.Process
	steps  []step

	calls int64
	// The rest are in seconds.
	elapsed, cpu, loadCPU float64
}

func newContender(server *harness.Process, prepare func(caller int) (step, error)) (*contender, error) {
	c := &contender{server: server, steps: make([]step, callers)}
	for i := range c.steps {
		var err error
		if c.steps[i], err = prepare(i); err != nil {
			return nil, server.Explain(err)
		}
	}
	return c, nil
}

func (c *contender) perSecond() float64 { return float64(c.calls) / c.elapsed }

// cpuMicros gives the server's CPU time for each call.
func (c *contender) cpuMicros() float64 { return c.cpu * 1e6 / float64(c.calls) }

// loadShare gives the share of its core that the load used.
func (c *contender) loadShare() float64 { return c.loadCPU / c.elapsed }

// contest drives the contenders by turns, until each has had a whole window. A profile needs it in one piece.
func contest(ctx context.Context, r *harness.Round, contenders ...*contender) error {
	pieces := time.Duration(turns)
	if r.CPUProfile != "" {
		pieces = 1
	}
	for warmup, left := r.Warmup, pieces; left > 0; warmup, left = r.Warmup/pieces, left-1 {
		for _, c := range contenders {
			if err := c.drive(ctx, r, warmup, r.Window/pieces); err != nil {
				return err
			}
		}
	}
	return nil
}

// drive has each caller repeat its step without pause. Any wrong answer fails the round.
func (c *contender) drive(ctx context.Context, r *harness.Round, warmup, window time.Duration) error {
	var done atomic.Int64
	var over atomic.Bool
	running, ctx := errgroup.WithContext(ctx)
	for _, step := range c.steps {
		running.Go(func() error {
			for ; !over.Load(); done.Add(1) {
				if err := step(ctx); err != nil {
					return c.server.Explain(err)
				}
			}
			return nil
		})
	}
	var marks []int64
	usage, err := r.MeasureFor(ctx, warmup, window, c.server, func() { marks = append(marks, done.Load()) })
	over.Store(true)
	if err := errors.Join(running.Wait(), err); err != nil {
		return err
	}
	seconds := usage.Elapsed.Seconds()
	c.calls += marks[1] - marks[0]
	c.elapsed, c.cpu, c.loadCPU = c.elapsed+seconds, c.cpu+usage.CPU*seconds, c.loadCPU+usage.LoadCPU*seconds
	return nil
}
