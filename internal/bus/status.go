package bus

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"eshop/schemas"
)

// Status is what 'eshop status --json' prints. docs/operations.md defines each field.
type Status struct {
	Namespace schemas.Namespace `json:"namespace"`
	Streams   []StreamStatus    `json:"streams"`
	Stages    []StageStatus     `json:"stages"`
}

// StreamStatus is how full a stream is.
type StreamStatus struct {
	Topic    schemas.Topic `json:"topic"`
	Messages uint64        `json:"messages"`
	Bytes    uint64        `json:"bytes"`
	MaxBytes int64         `json:"max_bytes"` // -1 for no limit
	First    uint64        `json:"first_sequence"`
	Last     uint64        `json:"last_sequence"`
	Oldest   time.Time     `json:"oldest,omitzero"`
	Replicas int           `json:"replicas"`
}

// StageStatus is a stage that runs, or that holds reports back.
type StageStatus struct {
	Stage      string                              `json:"stage"`
	LagS       float64                             `json:"lag_s"`
	Rate       float64                             `json:"reports_per_s"`
	Workers    []WorkerStatus                      `json:"workers"`
	Partitions [schemas.Partitions]PartitionStatus `json:"partitions"`
}

// WorkerStatus is one process.
type WorkerStatus struct {
	ID         string  `json:"id"`
	Host       string  `json:"host"`
	PID        int     `json:"pid"`
	Partitions []int   `json:"partitions"`
	Rate       float64 `json:"reports_per_s"`
	Model      string  `json:"model,omitempty"`
	Leaving    bool    `json:"leaving"`
}

// PartitionStatus is a stage's place in one partition.
type PartitionStatus struct {
	Owner     string  `json:"owner"`
	Handled   uint64  `json:"handled"`
	Committed uint64  `json:"committed"`
	LagS      float64 `json:"lag_s"`
}

// Status asks the streams and the workers.
func (b *Bus) Status(ctx context.Context) (status *Status, err error) {
	err = b.retry(ctx, func(ctx context.Context) (err error) {
		status = &Status{Namespace: b.Namespace, Stages: []StageStatus{}}
		if status.Streams, err = b.streamStatuses(ctx); err != nil {
			return err
		}
		holders, err := b.holders(ctx)
		if err != nil {
			return err
		}
		asked := time.Now()
		members, err := b.rollCall(ctx)
		for _, name := range slices.Sorted(maps.Keys(holders)) {
			own := slices.DeleteFunc(slices.Clone(members), func(m Member) bool { return m.Stage != name })
			one, failure := b.stageStatus(ctx, name, holders[name], own, asked)
			status.Stages, err = append(status.Stages, one), cmp.Or(err, failure)
		}
		return err
	})
	return status, err
}

func (b *Bus) streamStatuses(ctx context.Context) (all []StreamStatus, err error) {
	for _, topic := range topics {
		info, err := b.state(ctx, b.streams[topic])
		if err != nil {
			return nil, err
		}
		s := StreamStatus{topic, info.State.Msgs, info.State.Bytes, limitOf(&info.Config), info.State.FirstSeq, info.State.LastSeq, time.Time{}, info.Config.Replicas}
		if s.Messages > 0 {
			s.Oldest = info.State.FirstTime
		}
		all = append(all, s)
	}
	return all, nil
}

func (b *Bus) stageStatus(ctx context.Context, name string, fences []*fence, members []Member, asked time.Time) (StageStatus, error) {
	status, owners := StageStatus{Stage: name, Workers: []WorkerStatus{}}, share(members).holder
	for partition, f := range fences {
		status.Partitions[partition] = PartitionStatus{Owner: owners[partition], Handled: f.Input.Sequence, Committed: f.Input.Sequence}
	}
	for _, m := range slices.SortedFunc(slices.Values(members), func(a, b Member) int { return cmp.Compare(a.ID, b.ID) }) {
		worker := WorkerStatus{m.ID, m.Host, m.PID, []int{}, m.Rate, m.Model, m.Leaving}
		for partition, owner := range owners {
			if p := &status.Partitions[partition]; owner == m.ID {
				worker.Partitions, p.Handled = append(worker.Partitions, partition), max(p.Handled, m.Positions[partition])
			}
		}
		status.Workers, status.Rate = append(status.Workers, worker), status.Rate+m.Rate
	}
	err := eachPartition(func(partition int) error {
		p := &status.Partitions[partition]
		next, err := b.firstAfter(ctx, partition, p.Handled)
		if err == nil && next.Sequence > 0 {
			p.LagS = max(asked.Sub(next.Time), 0).Round(time.Millisecond).Seconds()
		}
		return err
	})
	for _, p := range status.Partitions {
		status.LagS = max(status.LagS, p.LagS)
	}
	return status, err
}
