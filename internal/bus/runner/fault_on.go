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
	if _, err := fmt.Sscan(os.Getenv("CHAOS_AT"), &wanted, &count, &signal); err != nil || wanted != step || arrivals.Add(1) != count {
		return
	}
	fmt.Fprintln(os.Stderr, "chaos: struck at", step)
	_ = syscall.Kill(os.Getpid(), syscall.Signal(signal))
	time.Sleep(100 * time.Millisecond) // the signal may reach another thread first
}
