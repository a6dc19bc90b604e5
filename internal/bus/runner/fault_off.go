//go:build !chaos

package runner

// reach marks a step at which the fault suite's build can strike; see fault_on.go.
func reach(string) {}
