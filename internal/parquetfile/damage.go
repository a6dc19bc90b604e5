package parquetfile

import (
	"fmt"
	"runtime"
	"strings"
)

// RecoverDamage must be deferred directly. The Parquet library panics on some damaged files, and that becomes
// the error. A panic in eshop's own code is a bug and not the file's fault, so it goes on.
func RecoverDamage(err *error) {
	cause := recover()
	if cause == nil {
		return
	}
	if !panickedInLibrary() {
		panic(cause)
	}
	*err = fmt.Errorf("damaged Parquet file: %v", cause)
}

// panickedInLibrary looks for the innermost function on the panicking stack that is not Go's own.
func panickedInLibrary() bool {
	// The frames to skip are those of runtime.Callers, this function and RecoverDamage.
	const ownFrames = 3
	callers := make([]uintptr, 64)
	frames := runtime.CallersFrames(callers[:runtime.Callers(ownFrames, callers)])
	for {
		frame, more := frames.Next()
		root, _, hasPath := strings.Cut(frame.Function, "/")
		switch {
		case root == "eshop" || strings.HasPrefix(root, "main."):
			return false
		case hasPath && strings.Contains(root, "."):
			// Only another module's path begins with a domain.
			return true
		case !more:
			return false
		}
	}
}
