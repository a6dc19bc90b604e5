package main

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
)

// account is a server's configuration in which every client has an account with those JetStream limits.
func account(limits string) string {
	return fmt.Sprintf("accounts { A { users: [{user: me, password: x}], jetstream { %s } } }\nno_auth_user: me", limits)
}

func permissions(rules string) string {
	return fmt.Sprintf("accounts { A { users: [{user: me, password: x, permissions: { %s }}], jetstream: enabled } }\nno_auth_user: me", rules)
}

// startLeaf starts a hub with the JetStream domain "hub", and returns the URL of a leaf node of it with that further configuration.
func (s *shell) startLeaf(config string) (url string) {
	hub := s.startNATS(fmt.Sprintf("jetstream { store_dir: %q, domain: hub }\nleafnodes { listen: \"127.0.0.1:-1\" }", s.path("hub")))
	state, err := hub.Varz(nil)
	require.NoError(s, err)
	remote := net.JoinHostPort("127.0.0.1", fmt.Sprint(state.LeafNode.Port))
	return s.startNATS(fmt.Sprintf("server_name: edge\nleafnodes { remotes: [{url: \"nats://%s\"}] }\n%s", remote, config)).ClientURL()
}

func (s *shell) startNATS(config string) *server.Server {
	s.write("nats.conf", "listen: \"127.0.0.1:-1\"\n"+config)
	options, err := server.ProcessConfigFile(s.path("nats.conf"))
	require.NoError(s, err)
	options.NoSigs = true
	nats, err := server.NewServer(options)
	require.NoError(s, err)
	nats.Start()
	s.Cleanup(func() { nats.Shutdown(); nats.WaitForShutdown() })
	require.True(s, nats.ReadyForConnections(time.Minute))
	return nats
}

func (s *shell) streamCount(url string) int {
	client := must(nats.Connect(url))
	defer client.Close()
	return must(must(jetstream.New(client)).AccountInfo(s.Context())).Streams
}

func TestAPipelineWorksWithinTheLimitsOfAServer(t *testing.T) {
	t.Parallel()
	files := newShell(t)
	_, model := fixture.Starter(t)
	files.write("model", string(model))
	files.run("simulate --ues 8 --duration 6s --out feed.parquet")
	files.run("process --in feed.parquet --out rows")
	files.run("predict --in feed.parquet --model model --out triggers")
	rows, triggers := files.rows("rows"), files.fileTriggers("triggers")
	require.NotEmpty(t, triggers)

	limited := func(config string) func(*shell) string {
		return func(s *shell) string { return s.startServer(config) }
	}
	ownJetStream := func(s *shell) string {
		return s.startLeaf(fmt.Sprintf("jetstream { store_dir: %q, domain: edge }", s.path("edge")))
	}
	const managed = "max_bytes_required: true, max_file: 300M, max_mem: 0, disk_max_stream_bytes: 20M, max_streams: 22, max_consumers: 20"
	for _, c := range []struct {
		name       string
		start      func(*shell) string
		domain     string
		partitions []int
	}{
		{"sizes required", limited(account("max_bytes_required: true, max_file: 10G")), "", []int{16}},
		{"small streams", limited(account("disk_max_stream_bytes: 10M")), "", []int{16}},
		{"little storage and no memory", limited(account("max_file: 100M, max_mem: 0")), "", []int{16}},
		{"few streams", limited(account("max_streams: 10")), "", []int{96}},
		{"few consumers", limited(account("max_consumers: 2")), "", []int{96}},
		{"64 KB messages", limited("max_payload: 64KB"), "", []int{96}},
		{"all limits", limited("max_payload: 8KB\n" + account(managed)), "", []int{16, 96}},
		{"least permissions", limited(permissions(`publish: ["eshop.default.>", "$O.eshop-default-models.>", "_INBOX.>", "$JS.API.STREAM.>", "$JS.API.CONSUMER.>", "$JS.API.DIRECT.>"]`)), "", []int{16}},
		{"a lone leaf", ownJetStream, "", []int{16}},
		{"a leaf's hub", ownJetStream, "hub", []int{16}},
		{"a leaf without JetStream", func(s *shell) string { return s.startLeaf("") }, "hub", []int{96}},
	} {
		for _, partitions := range c.partitions {
			t.Run(fmt.Sprint(c.name, "/", partitions), func(t *testing.T) {
				t.Parallel()
				s := newShell(t)
				url := c.start(s)
				s.env = []string{"ESHOP_NATS=" + url, "ESHOP_NATS_DOMAIN=" + c.domain, fmt.Sprint("ESHOP_PARTITIONS=", partitions)}
				s.run("ingest", files.path("feed.parquet"))
				s.run("model promote", strings.TrimSpace(s.run("model push", files.path("model"))))
				s.run("process --drain --out rows")
				s.run("predict --drain")
				s.run("archive --drain --out archive")
				fixture.RequireSame(t, rows, s.rows("rows"))
				fixture.RequireSame(t, triggers, s.busTriggers())

				s.request(url, "eshop.default.json", `{"ue":"u","time":"2026-01-01T00:00:00Z","cells":[{"cell":"a","rsrp":-80}]}`)
				s.request(url, "eshop.default.json", strings.Repeat(`"`, 7900))
				require.Contains(t, s.log("route --drain"), "stored 1 reports")
				require.Contains(t, s.run("tail rejects --all"), `"stage":"router"`)
				require.NotEmpty(t, s.status().Stages)
			})
		}
	}
}

func TestWhatAServerLacksIsSaidBeforeAnythingIsMade(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ config, flags, want string }{
		{account("max_streams: 5"), "", "needs 10 streams, and the NATS account allows 5"},
		{account("max_streams: 12"), "--partitions 96 --streams 3", "needs 18 streams, and the NATS account allows 12 (max_streams), of which 0 are taken; --streams 1 lowers that to 10"},
		{account("max_streams: 10, max_consumers: 5"), "", "--streams 4, which takes 22 streams in all"},
		{account("max_file: 0"), "", "has no file storage"},
		{account("max_file: 20MB, max_bytes_required: true"), "", "needs 40 MiB of storage for each replica, and the NATS account has 20 MiB free"},
		{account("max_file: 1GB"), "--retention 2GiB", "lower --retention"},
		{account("disk_max_stream_bytes: 100MB"), "--retention 1GiB --streams 2", "the most is --retention 200MiB"},
		{account("max_bytes_required: true"), "--retention unlimited", "--retention cannot be unlimited"},
		{"max_payload: 4KB", "", "takes messages of 4096 bytes (max_payload), and eshop needs 8000"},
		{"", "--replicas 3", "is no cluster"},
		{"", "--nats-domain a.b", "must be one word"},
		{"", "--nats-domain elsewhere", `no JetStream answers in the domain "elsewhere"`},
		{permissions(`publish: {deny: "$JS.API.STREAM.CREATE.>"}`), "", "may not publish to $JS.API.STREAM.CREATE.eshop-default-reports"},
	} {
		t.Run(c.want, func(t *testing.T) {
			t.Parallel()
			s := newShell(t)
			url := s.startServer(c.config)
			s.refuses("predict --drain --nats "+url+" "+c.flags, c.want)
			require.Zero(t, s.streamCount(url))
		})
	}
}

func TestANamespaceThatTheServerHasNoRoomForIsRemoved(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	url := s.startNATS(fmt.Sprintf("jetstream { store_dir: %q, max_file_store: 6MB }", s.path("store"))).ClientURL()
	s.refuses("predict --drain --nats "+url, "has no 4 MiB of storage free")
	require.Zero(t, s.streamCount(url))
}

func TestAMissingJetStreamIsNamed(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.refuses("status --nats "+s.startServer("accounts { A { users: [{user: me, password: x}] } }\nno_auth_user: me"), "account has no JetStream")
	s.refuses("status --nats "+s.startLeaf(""), "name its hub's JetStream domain with --nats-domain")
}

func TestTooFewSubscriptionsEndAWorker(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.refuses("predict --nats "+s.startServer("max_subscriptions: 10"), "no more subscriptions (max_subscriptions)")
}

func TestANamespaceIsNotMadeInTwoDomains(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	url := s.startLeaf(fmt.Sprintf("jetstream { store_dir: %q, domain: edge }", s.path("edge")))
	s.run("simulate --ues 1 --duration 1s --nats-domain edge --nats " + url)
	s.refuses("simulate --ues 1 --duration 1s --nats-domain hub --nats "+url, "own JetStream has a namespace of this name")
}

func TestADeniedSubjectEndsTheCommandThatNeedsIt(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ rules, command, want string }{
		{`publish: {deny: "eshop.*.triggers.>"}`, "predict", "publish to eshop.default.triggers.0"},
		{`publish: {deny: ["eshop.*.triggers.>", "$SYS.>"]}`, "predict --drain", "publish to eshop.default.triggers."},
		{`publish: {deny: "eshop.*.crew"}`, "process --out rows", "publish to eshop.default.crew"},
		{`publish: {deny: "eshop.*.commits.predictor.>"}`, "predict", "publish to eshop.default.commits.predictor."},
		{`publish: {deny: "$JS.API.CONSUMER.MSG.NEXT.>"}`, "predict", "publish to $JS.API.CONSUMER.MSG.NEXT."},
		{`subscribe: {deny: "eshop.*.predictions.>"}`, "tail predictions", "subscribe to eshop.default.predictions.>"},
	} {
		t.Run(c.rules, func(t *testing.T) {
			t.Parallel()
			s := newShell(t)
			s.env = []string{"ESHOP_NATS=" + s.startServer(permissions(c.rules))}
			s.run("simulate --ues 4 --duration 6s")
			s.refuses(c.command, "this NATS user may not "+c.want)
		})
	}
}
