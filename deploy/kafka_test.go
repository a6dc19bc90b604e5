//go:build linux

package deploy_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"eshop/internal/bus"
	"eshop/internal/testbed"
	"eshop/schemas"
)

const (
	bridgedNamespace = "bridged"
	bridgedUEs       = 60
)

// bridge is eshop, Bento and a Kafka broker as real processes. kcat plays the user's producers and consumers.
type bridge struct {
	*testing.T
	ctx            context.Context
	bed            *testbed.Bed
	kcat           string
	nats, kafka    string
	server, broker *testbed.Process
	connection     *bus.Bus
}

func TestKafkaLosesNothingWhenBentoAndTheBrokersAreKilled(t *testing.T) {
	b := newBridge(t)
	reports := drives()
	half := len(reports) / 2

	// Bento dies with records that JetStream has refused, and then NATS dies under both directions.
	b.limitReports(half / 2)
	b.produce(reports[:half])
	inbound, outbound := b.bento("reports"), b.bento("triggers")
	must(inbound.Await(b.ctx, "maximum messages exceeded"))
	inbound.Kill()
	b.limitReports(-1)
	inbound = b.bento("reports")
	b.await("more reports", func() bool { return b.storedReports() > half/2 })
	b.server.Kill()
	b.startNATS()
	b.await("half of the reports", func() bool { return b.storedReports() >= half })
	b.awaitTriggers(b.predict())
	b.storeFromDividedShard()

	// Kafka dies under both.
	b.produce(reports[half:])
	b.broker.Kill()
	b.startKafka()
	b.await("every report", func() bool { return b.storedReports() >= len(reports) })
	require.Equal(t, byUE(t, reports), byUE(t, b.readReports()))

	// Bento dies with triggers that Kafka has not taken, and the next one is sent them twice before Kafka is back.
	b.broker.Kill()
	triggers := b.predict()
	b.await("a trigger in flight", func() bool { return b.unacknowledgedCopies() >= 1 })
	outbound.Kill()
	before := b.unacknowledgedCopies()
	outbound = b.bento("triggers")
	b.await("two more copies", func() bool { return b.unacknowledgedCopies() >= before+2 })
	b.startKafka()
	b.awaitTriggers(triggers)
	require.NoError(t, inbound.Stop(b.ctx))
	require.NoError(t, outbound.Stop(b.ctx))
	require.Equal(t, triggers, b.consume())

	// Without NATS both exit, so that they are started again.
	inbound, outbound = b.bento("reports", "NATS_PATIENCE=1ms"), b.bento("triggers", "NATS_PATIENCE=1ms")
	b.server.Kill()
	for _, bento := range []*testbed.Process{inbound, outbound} {
		require.NoError(t, bento.Succeed(b.ctx))
		require.Contains(t, bento.Log(), "exiting, as NATS does not answer")
	}
}

// drives are the reports of UEs that pass back and forth between two cells, merged by time.
func drives() (lines []string) {
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for step := range 60 {
		at := start.Add(time.Duration(step) * 40 * time.Millisecond).Format(time.RFC3339Nano)
		serving, neighbour := 1+step/15%2, 2-step/15%2
		for ue := range bridgedUEs {
			lines = append(lines, fmt.Sprintf(`{"ue":"phone %d","time":%q,"serving":"%d","cells":[{"cell":"%[3]d","rsrp":-80},{"cell":"%d","rsrp":%d}]}`,
				ue, at, serving, neighbour, -90+step%15))
		}
	}
	return lines
}

func ueOf(t *testing.T, message string) string {
	var fields struct{ UE string }
	require.NoError(t, json.Unmarshal([]byte(message), &fields), message)
	return fields.UE
}

func byUE(t *testing.T, messages []string) map[string][]string {
	all := map[string][]string{}
	for _, message := range messages {
		ue := ueOf(t, message)
		all[ue] = append(all[ue], message)
	}
	return all
}

func newBridge(t *testing.T) *bridge {
	b := &bridge{T: t, kcat: os.Getenv("ESHOP_TEST_KCAT")}
	if b.kcat == "" {
		t.Skip("ESHOP_TEST_KCAT does not name kcat")
	}
	b.ctx, b.bed = t.Context(), &testbed.Bed{Programs: t.TempDir(), Folder: t.TempDir()}
	t.Cleanup(b.close)
	b.run("go", "", "build", "-o", b.bed.Programs, "eshop/cmd/eshop")
	// They are a module of their own, to keep their dependencies out of eshop's.
	b.run("go", "", "build", "-C", "kafka/testdata", "-buildvcs=false", "-ldflags=-s -w", "-o", b.bed.Programs, "./...")

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	b.ctx = ctx
	b.nats, b.kafka = must(testbed.FreeAddress(ctx)), must(testbed.FreeAddress(ctx))
	b.bed.Env = []string{"ESHOP_NATS=nats://" + b.nats, "ESHOP_NAMESPACE=" + bridgedNamespace, "KAFKA_BROKERS=" + b.kafka, "KAFKA_SESSION_TIMEOUT=2s"}
	b.startNATS()
	b.startKafka()
	b.eshop("route --drain --partitions 64") // That makes two streams of triggers.
	b.connection = must(bus.Connect(ctx, bus.Config{URL: "nats://" + b.nats, Namespace: bridgedNamespace}, zerolog.Nop()))
	t.Cleanup(b.connection.Close)
	return b
}

func (b *bridge) startNATS() {
	b.server = b.bed.Eshop("bus --store nats --listen " + b.nats)
	must(b.server.Await(b.ctx, "nats://"))
}

func (b *bridge) startKafka() {
	b.broker = b.bed.Start("broker", []string{b.kafka, "kafka", "reports", "triggers"})
	must(b.broker.Await(b.ctx, "listening"))
}

func (b *bridge) bento(direction string, env ...string) *testbed.Process {
	bento := b.bed.Start("bento", []string{"-c", must(filepath.Abs("kafka/" + direction + ".yaml"))}, env...)
	must(bento.Await(b.ctx, "Launching"))
	return bento
}

// run returns the lines that the program printed.
func (b *bridge) run(program, input string, arguments ...string) []string {
	var log strings.Builder
	command := exec.CommandContext(b.ctx, program, arguments...)
	command.Env, command.Stdin, command.Stderr = append(os.Environ(), b.bed.Env...), strings.NewReader(input), &log
	output, err := command.Output()
	require.NoError(b, err, "%s: %s", command, log.String())
	return strings.FieldsFunc(string(output), func(r rune) bool { return r == '\n' })
}

func (b *bridge) eshop(line string) []string {
	return b.run(filepath.Join(b.bed.Programs, testbed.Eshop), "", strings.Fields(line)...)
}

func (b *bridge) close() {
	b.bed.Close()
	if !b.Failed() {
		return
	}
	for _, process := range b.bed.Processes() {
		b.Logf("%s:\n%s", process.Args, process.Log())
	}
}

func (b *bridge) await(what string, isDone func() bool) {
	for !isDone() {
		testbed.Pause(b.ctx, 20*time.Millisecond)
		require.NoError(b, b.ctx.Err(), "waiting for %s", what)
	}
}

func (b *bridge) produce(reports []string) {
	var keyed strings.Builder
	for _, report := range reports {
		fmt.Fprintf(&keyed, "%s|%s\n", ueOf(b.T, report), report)
	}
	b.run(b.kcat, keyed.String(), "-b", b.kafka, "-P", "-t", "reports", "-K", "|", "-X", "enable.idempotence=true")
}

// consume returns the topic's triggers by their key. It leaves out only a copy that directly follows its original.
func (b *bridge) consume() map[string][]string {
	all := map[string][]string{}
	for _, line := range b.run(b.kcat, "", "-b", b.kafka, "-C", "-t", "triggers", "-K", "|", "-e", "-q", "-X", "fetch.wait.max.ms=10") {
		key, trigger, _ := strings.Cut(line, "|")
		all[key] = slices.Compact(append(all[key], trigger))
	}
	return all
}

// storedReports is 0 while the server cannot be reached.
func (b *bridge) storedReports() int {
	ctx, cancel := context.WithTimeout(b.ctx, time.Second)
	defer cancel()
	info, err := b.connection.State(ctx, b.connection.Stream(schemas.JSON, 0))
	if err != nil {
		return 0
	}
	return int(info.State.Msgs)
}

func (b *bridge) readReports() (all []string) {
	require.NoError(b, b.connection.ReadAll(b.ctx, schemas.JSON, func(message bus.Message) error {
		all = append(all, string(message.Data))
		return nil
	}))
	return all
}

// limitReports makes JetStream refuse any beyond that many.
func (b *bridge) limitReports(most int) {
	config := must(b.connection.State(b.ctx, b.connection.Stream(schemas.JSON, 0))).Config
	config.MaxMsgs = int64(most)
	must(b.connection.JetStream.UpdateStream(b.ctx, config))
}

// predict handles the stored reports, and returns all triggers so far.
func (b *bridge) predict() map[string][]string {
	b.eshop("route --drain")
	b.eshop("predict --drain")
	triggers := byUE(b.T, b.eshop("tail triggers --all"))
	require.Len(b, triggers, bridgedUEs)
	return triggers
}

// storeFromDividedShard adds a trigger under the subject that a partition has while workers share its shard.
func (b *bridge) storeFromDividedShard() {
	const ue = "phone 0"
	layout, at := b.connection.Layout, schemas.TimeOf(time.Date(2026, 1, 1, 0, 0, 1, 0, time.UTC))
	outbox := bus.Outbox(b.connection.Part(schemas.Triggers, layout.ShardOf(ue)))
	subject := fmt.Sprint(b.connection.Namespace.Subject(outbox, layout.ShardOf(ue)), ".", layout.PartitionOf(ue))
	trigger := schemas.Trigger{Version: schemas.Version, UE: ue, Time: at, Action: schemas.Prepare, Target: "9", Expires: at + 1, Model: schemas.RuleID}
	must(b.connection.JetStream.Publish(b.ctx, subject, must(json.Marshal(trigger))))
}

// awaitTriggers returns once Kafka has each UE's last.
func (b *bridge) awaitTriggers(triggers map[string][]string) {
	hasLast := func(got, wanted []string) bool { return slices.Contains(got, wanted[len(wanted)-1]) }
	b.await("every trigger", func() bool { return maps.EqualFunc(b.consume(), triggers, hasLast) })
}

// unacknowledgedCopies is how often JetStream has sent the trigger that the first UE's shard waits for.
func (b *bridge) unacknowledgedCopies() uint64 {
	shard := b.connection.Layout.ShardOf("phone 0")
	stream := b.connection.Stream(schemas.Triggers, shard)
	consumer, err := stream.PushConsumer(b.ctx, fmt.Sprint("kafka-", shard))
	require.NoError(b, err)
	info := consumer.CachedInfo()
	return info.Delivered.Consumer - info.AckFloor.Consumer
}
