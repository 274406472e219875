// Package rig runs Stagecrew for the fault tests: three members of etcd and two replicas of each service, as real
// processes, with a loopback proxy on every connection. It needs only Go, and leaves no process behind.
package rig

import (
	"flag"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"
)

var (
	seed     = flag.Uint64("seed", 0, "the seed of the first round (default: a random one)")
	long     = flag.Duration("long", 0, "repeat the tests at greater length, with a new seed each round, for at least this long")
	programs = flag.String("programs", "", "a folder to keep the built programs in, so that a later run links only those that changed")
)

// Main runs the suite, once or for as long as -long says, and gives the exit code.
func Main(m *testing.M) int {
	// The tests mostly wait for timeouts, so more of them fit than there are cores. A -parallel that is given still wins.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	flag.Parse()
	if timeout, _ := time.ParseDuration(flag.Lookup("test.timeout").Value.String()); Long() && timeout > 0 && timeout < 2**long {
		fmt.Fprintf(os.Stderr, "-long %v needs -timeout %v or more, so that the last round can end\n", *long, 2**long)
		return 2
	}
	if *programs == "" {
		*programs = Must(os.MkdirTemp("", "stagecrew-faults-"))
		defer os.RemoveAll(*programs)
	}
	*programs = Must(filepath.Abs(*programs))

	if *seed == 0 {
		*seed = 1 + rand.Uint64N(1e9)
	}
	for began := time.Now(); ; *seed++ {
		fmt.Printf("running with -seed %d\n", *seed)
		if code := m.Run(); code != 0 || time.Since(began) >= *long {
			return code
		}
	}
}

// Long reports whether this is a long run.
func Long() bool { return *long > 0 }

// Scale gives one size in a short run, and another in a long one.
func Scale[T any](short, long T) T {
	if Long() {
		return long
	}
	return short
}

// Random gives a source that depends only on the round's seed and the test's name. So a seed repeats a test's
// choices, though not the machine's timing.
func Random(t testing.TB) *rand.Rand {
	name := fnv.New64a()
	name.Write([]byte(t.Name()))
	return rand.New(rand.NewPCG(*seed, name.Sum64()))
}

// Must gives a value that only a broken test could lack.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
