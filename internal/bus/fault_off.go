//go:build !chaos

package bus

// The fault suite's build can change these; see fault_on.go.

const isFencing = true

func reach(string) {}
