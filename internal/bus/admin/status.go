// Package admin is what an operator does to a namespace: see its status, retire a stage, repartition it, or delete it.
package admin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"

	"eshop/internal/bus"
	"eshop/internal/bus/checkpoint"
	"eshop/internal/bus/group"
	"eshop/internal/bus/inbox"
	"eshop/internal/bus/retention"
	"eshop/schemas"
)

// Status is what 'eshop status --json' prints. docs/operations.md defines each field.
type Status struct {
	Namespace schemas.Namespace `json:"namespace"`
	Layout    schemas.Layout    `json:"layout"`
	Streams   []StreamStatus    `json:"streams"`
	Stages    []StageStatus     `json:"stages"`
}

// StreamStatus is how full a topic's streams are together. Its sequences count their messages as those of one stream.
type StreamStatus struct {
	Topic    schemas.Topic `json:"topic"`
	Messages uint64        `json:"messages"`
	Bytes    uint64        `json:"bytes"`
	// MaxBytes is -1 if the stream has no limit.
	MaxBytes int64     `json:"max_bytes"`
	First    uint64    `json:"first_sequence"`
	Last     uint64    `json:"last_sequence"`
	Oldest   time.Time `json:"oldest,omitzero"`
	Replicas int       `json:"replicas"`
	// IsFull is for a stream that outsiders write. Their plain publishes are then being lost.
	IsFull bool `json:"full"`
}

// StageStatus is a stage that runs, or that holds reports back; or a router, which has one partition.
type StageStatus struct {
	Stage string `json:"stage"`
	// Subject is the one that a router reads.
	Subject    string            `json:"subject,omitempty"`
	LagS       float64           `json:"lag_s"`
	Rate       float64           `json:"reports_per_s"`
	Workers    []WorkerStatus    `json:"workers"`
	Partitions []PartitionStatus `json:"partitions"`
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
	// GivesWay is the reason why it leaves the partitions to its peers, if it does.
	GivesWay string `json:"gives_way,omitempty"`
}

// PartitionStatus is a stage's place in one partition.
type PartitionStatus struct {
	Owner     string  `json:"owner"`
	Handled   uint64  `json:"handled"`
	Committed uint64  `json:"committed"`
	LagS      float64 `json:"lag_s"`
}

// GetStatus asks the streams and the workers.
func GetStatus(ctx context.Context, conn *bus.Bus) (status *Status, err error) {
	err = conn.Retry(ctx, func(ctx context.Context) (err error) {
		status = &Status{Namespace: conn.Namespace, Layout: conn.Layout}
		status.Streams, err = streamStatuses(ctx, conn)
		if err != nil {
			return err
		}
		status.Stages, err = stageStatuses(ctx, conn)
		return err
	})
	return status, err
}

func streamStatuses(ctx context.Context, conn *bus.Bus) ([]StreamStatus, error) {
	shadows, err := conn.Shadows(ctx)
	if err != nil {
		return nil, err
	}
	topics := slices.Concat(bus.Topics, shadows)
	vendors, err := conn.VendorStreams(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range vendors {
		topics = append(topics, schemas.Topic(strings.TrimPrefix(name, conn.Namespace.Stream(""))))
	}
	all := make([]StreamStatus, len(topics))
	err = bus.Each(len(topics), func(i int) (err error) {
		all[i], err = topicStatus(ctx, conn, topics[i])
		return err
	})
	return all, err
}

func topicStatus(ctx context.Context, conn *bus.Bus, topic schemas.Topic) (StreamStatus, error) {
	infos := make([]*jetstream.StreamInfo, max(len(conn.Streams[topic]), 1))
	err := bus.Each(len(infos), func(number int) error {
		stream, err := conn.JetStream.Stream(ctx, conn.Namespace.Stream(topic.Part(number)))
		if err == nil {
			infos[number] = stream.CachedInfo()
		}
		return err
	})
	status := StreamStatus{Topic: topic}
	for i := 0; i < len(infos) && err == nil; i++ {
		status.add(infos[i])
	}
	return status, err
}

func (s *StreamStatus) add(info *jetstream.StreamInfo) {
	state := &info.State
	s.Messages += state.Msgs
	s.Bytes += state.Bytes
	s.Last += state.LastSeq
	if state.FirstSeq > 0 {
		s.First = max(s.First, 1) + state.FirstSeq - 1
	}
	if state.Msgs > 0 && (s.Oldest.IsZero() || state.FirstTime.Before(s.Oldest)) {
		s.Oldest = state.FirstTime
	}
	s.Replicas = info.Config.Replicas
	limit := bus.LimitOf(&info.Config)
	if strings.HasPrefix(string(s.Topic), string(schemas.JSON)) {
		limit = info.Config.MaxBytes // Its writers cannot grow it.
		s.IsFull = s.IsFull || inbox.IsTurningAway(info)
	}
	if limit < 0 || s.MaxBytes < 0 {
		s.MaxBytes = bus.Unlimited
	} else {
		s.MaxBytes += limit
	}
}

// nextMessage returns a partition's first input after that sequence.
type nextMessage func(ctx context.Context, partition int, after uint64) (*jetstream.RawStreamMsg, error)

// onceForEachShard asks only once for the partitions of a shard that are at one place.
func onceForEachShard(conn *bus.Bus) nextMessage {
	var requests singleflight.Group
	return func(ctx context.Context, partition int, after uint64) (*jetstream.RawStreamMsg, error) {
		next, err, _ := requests.Do(fmt.Sprint(conn.Layout.Shard(partition), after), func() (any, error) { return conn.NextReport(ctx, partition, after) })
		return next.(*jetstream.RawStreamMsg), err
	}
}

func stageStatuses(ctx context.Context, conn *bus.Bus) ([]StageStatus, error) {
	holders, err := retention.Holders(ctx, conn)
	if err != nil {
		return nil, err
	}
	routers, err := inbox.Routers(ctx, conn)
	if err != nil {
		return nil, err
	}
	asked := time.Now()
	members, err := group.Workers(ctx, conn)
	if err != nil {
		return nil, err
	}
	for _, member := range members {
		// A shadow holds nothing back, so it is shown only while it runs.
		if schemas.Topic(member.Stage).IsShadow() && holders[member.Stage] == nil {
			holders[member.Stage], err = checkpoint.OpenAll(ctx, conn, member.Stage)
		}
		if err != nil {
			return nil, err
		}
	}
	all := []StageStatus{}
	for _, name := range slices.Sorted(maps.Keys(holders)) {
		status := newStageStatus(name, layoutOf(conn, holders[name]), holders[name], members)
		if err := status.measureLag(ctx, onceForEachShard(conn), asked); err != nil {
			return nil, err
		}
		all = append(all, status)
	}
	for _, name := range slices.Sorted(maps.Keys(routers)) {
		r := routers[name]
		if r.Revision == 0 && r.Stream.CachedInfo().State.Msgs == 0 {
			continue
		}
		status := newStageStatus(name, schemas.Layout{Partitions: 1, Shards: 1}, []*checkpoint.Store{r.Store}, members)
		status.Subject = r.Subject
		next := func(ctx context.Context, _ int, after uint64) (*jetstream.RawStreamMsg, error) {
			return r.Next(ctx, after)
		}
		if err := status.measureLag(ctx, next, asked); err != nil {
			return nil, err
		}
		all = append(all, status)
	}
	return all, nil
}

// layoutOf is the stage's own, as it may work by shard.
func layoutOf(conn *bus.Bus, stores []*checkpoint.Store) schemas.Layout {
	if slices.ContainsFunc(stores, func(store *checkpoint.Store) bool { return store.IsByShard }) {
		return conn.Layout.ByShard()
	}
	return conn.Layout
}

func newStageStatus(name string, layout schemas.Layout, stores []*checkpoint.Store, members []group.Member) StageStatus {
	members = slices.DeleteFunc(slices.Clone(members), func(m group.Member) bool { return m.Stage != name })
	slices.SortFunc(members, func(a, b group.Member) int { return cmp.Compare(a.ID, b.ID) })
	status, owners := StageStatus{Stage: name, Workers: []WorkerStatus{}}, group.Owners(members, layout)
	status.Partitions = make([]PartitionStatus, layout.Partitions)
	for _, f := range stores {
		step := layout.Shards
		if f.IsPart() {
			step = layout.Partitions
		}
		for partition := f.Partition(); partition < layout.Partitions; partition += step {
			status.Partitions[partition] = PartitionStatus{Owner: owners[partition], Handled: f.Input.Sequence, Committed: f.Input.Sequence}
		}
	}
	for _, m := range members {
		worker := WorkerStatus{m.ID, m.Host, m.PID, []int{}, m.Rate, m.Model, m.Leaving, m.Trouble()}
		for partition := range status.Partitions {
			p := &status.Partitions[partition]
			if p.Owner == m.ID {
				worker.Partitions = append(worker.Partitions, partition)
				p.Handled = max(p.Handled, m.Positions[partition], m.Positions[group.WholeUnit(layout, layout.Shard(partition))])
			}
		}
		status.Workers = append(status.Workers, worker)
		status.Rate += m.Rate
	}
	return status
}

func (s *StageStatus) measureLag(ctx context.Context, next nextMessage, asked time.Time) error {
	var requests errgroup.Group
	for partition := range s.Partitions {
		requests.Go(func() error {
			p := &s.Partitions[partition]
			waiting, err := next(ctx, partition, p.Handled)
			if err == nil && waiting.Sequence > 0 {
				p.LagS = max(asked.Sub(waiting.Time), 0).Round(time.Millisecond).Seconds()
			}
			return err
		})
	}
	err := requests.Wait()
	for _, p := range s.Partitions {
		s.LagS = max(s.LagS, p.LagS)
	}
	return err
}
