//go:build chaos

package runner

import (
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"time"
)

var arrivals atomic.Int64

// reach signals the process itself at the step that CHAOS_AT names, as in "sealed 3 9": the third time, with SIGKILL.
func reach(step string) {
	var wanted string
	var count, signal int64
	_, err := fmt.Sscan(os.Getenv("CHAOS_AT"), &wanted, &count, &signal)
	if err != nil || wanted != step {
		return
	}
	arrival := arrivals.Add(1)
	if arrival != count {
		return
	}
	fmt.Fprintln(os.Stderr, "chaos: struck at", step)
	_ = syscall.Kill(os.Getpid(), syscall.Signal(signal))
	// The signal may reach another thread first, so this one must not run on.
	time.Sleep(100 * time.Millisecond)
}
