package runner

import (
	"eshop/internal/bus"
	"eshop/internal/bus/group"
	"eshop/schemas"
)

// process is what a worker's shards share.
type process[O any] struct {
	Worker[O]
	conn     *bus.Bus
	layout   schemas.Layout
	peers    *group.Group
	slots    slots
	upstream upstream
}
