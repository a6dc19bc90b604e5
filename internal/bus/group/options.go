package group

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// Options are the settings of a worker that shape its output. The workers of one stage must agree on them,
// or a UE's results would depend on the partition that it happens to be in.
type Options struct {
	// Values holds each setting under the name of its flag.
	Values map[string]string `json:"options,omitempty"`
	// IsRollingUpdate lets a worker join peers whose values differ, so that it can replace them.
	IsRollingUpdate bool `json:"rolling_update,omitempty"`
}

// PartitionsOption is among the values of a stage whose workers divide shards.
const PartitionsOption = "--partitions"

// WithPartitions adds their number to the values, as workers from before and after a repartitioning would misread each other's claims.
func (o Options) WithPartitions(count int) Options {
	values := map[string]string{PartitionsOption: strconv.Itoa(count)}
	maps.Copy(values, o.Values)
	o.Values = values
	return o
}

// checkPeer fails if m must not work beside the other member.
func (m *Member) checkPeer(other *Member) error {
	if other.Stage != m.Stage || other.Leaving || m.IsRollingUpdate {
		return nil
	}
	theirValues := other.Values
	if theirValues == nil && other.Model != "" && m.Values["--model"] != "none" {
		theirValues = map[string]string{"--model": other.Model} // The first release's workers state nothing else.
	}
	for _, flag := range slices.Sorted(maps.Keys(m.Values)) {
		theirs, isStated := theirValues[flag]
		if isStated && theirs != m.Values[flag] {
			return fmt.Errorf("the %s on %s (process %d) runs with another %s: %q, where this one has %q; give the same, or use another --namespace, "+
				"or to replace it add --rolling-update and then stop it", other.Stage, other.Host, other.PID, flag, theirs, m.Values[flag])
		}
	}
	return nil
}

// yieldsTo decides between two workers that started too close together to hear of each other. Both reach the same answer.
func (m *Member) yieldsTo(other *Member) bool {
	isOlder := other.Started < m.Started || other.Started == m.Started && other.ID < m.ID
	return isOlder && !other.IsRollingUpdate
}
