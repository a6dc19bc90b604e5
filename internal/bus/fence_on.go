//go:build !chaos

package bus

// Only the fault suite's build can turn fencing off.
const isFencing = true
