//go:build chaos

package bus

import "os"

// isFencing can be turned off, to show that the fault suite notices.
var isFencing = os.Getenv("CHAOS_UNFENCED") == ""
