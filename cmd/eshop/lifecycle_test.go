//go:build libtorch

package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/predictor"
	"eshop/schemas"
)

// TestAModelsLifeUnderLiveTraffic runs every stage as a process, beside a producer in real time.
func TestAModelsLifeUnderLiveTraffic(t *testing.T) {
	s := newTrainingShell(t)
	s.startBus()
	weak := s.writeModel("weak", 1)
	s.run("model promote weak")
	tail, worker, processor := s.start("tail triggers"), s.start("predict --checkpoint 2s"), s.start("process --out data --checkpoint 2s")
	triggers := make(chan string, 1<<20)
	go func() {
		for scanner := bufio.NewScanner(tail.stdout); scanner.Scan(); {
			triggers <- scanner.Text()
		}
	}()
	awaitLive := func(id string) {
		for line := range triggers {
			if strings.Contains(line, "-s1-") && strings.Contains(line, `"model":"`+id) {
				return
			}
		}
	}
	live := s.start("simulate --realtime --ues 20 --duration 1h")
	awaitLive(weak)

	s.run("simulate --ues 100 --duration 20s --seed 2")
	follower := s.start("train --follow --every 400 --steps 300 --ready 0.9 --out promoted")
	trained := strings.TrimPrefix(s.await(follower.stderr, `[^t] promoted model \w+`)[2:], "promoted model ")
	awaitLive(trained)
	s.interrupt(follower)
	require.Contains(t, s.run("model show promoted"), trained)

	// A worse candidate is stored but not promoted, and data that has been trained on starts no round.
	_, log, _ := s.try("train --follow --drain --every 400")
	require.Contains(t, log, "not training")
	s.run("simulate --ues 100 --duration 20s --seed 3")
	s.interrupt(processor)
	s.run("process --out data --drain")
	_, log, _ = s.try("train --follow --drain --every 400 --steps 1 --ready 0.9")
	require.Contains(t, log, "not promoting")

	for len(triggers) > 0 {
		<-triggers
	}
	s.run("model rollback")
	awaitLive(weak)
	s.interrupt(live)
	log, code := s.interrupt(worker)
	require.Zero(t, code, log)

	// No report was dropped.
	_, rest, _ := s.try("predict --drain")
	handled := 0
	for _, match := range regexp.MustCompile(`read (\d+) reports`).FindAllStringSubmatch(log+rest, -1) {
		count, _ := strconv.Atoi(match[1])
		handled += count
	}
	require.Equal(t, strings.Count(s.run("tail reports --all"), `"kind":"report"`), handled)

	// There was no blind period: while the trained model ran, it triggered as it does on the whole stream.
	requireNoBlindPeriod(s, "promoted", trained)
}

// requireNoBlindPeriod compares the live UEs' new preparations by the model with those that it makes
// when it sees their reports from the start.
func requireNoBlindPeriod(s *shell, path, id string) {
	m, err := predictor.LoadModel(s.path(path))
	require.NoError(s, err)
	batch := fixture.Batch(schemas.FromA3)
	for line := range strings.Lines(s.run("tail reports --all")) {
		var record schemas.VersionedRecord
		if strings.Contains(line, "-s1-") {
			require.NoError(s, json.Unmarshal([]byte(line), &record))
			batch.Records = append(batch.Records, record.Record)
		}
	}
	whole, _ := predictor.NewStage(predictor.ByModel(m)).Handle(batch)
	from, until, served := map[string]schemas.Time{}, map[string]schemas.Time{}, s.busTriggers()
	for _, trigger := range served {
		if trigger.Model == id {
			from[trigger.UE], until[trigger.UE] = cmp.Or(from[trigger.UE], trigger.Time), trigger.Time
		}
	}
	compared := 0
	for _, trigger := range whole.Triggers {
		// A preparation taken over from the earlier model can shift the first half second's renewals.
		if trigger.Time > from[trigger.UE].Add(time.Second) && trigger.Time <= until[trigger.UE] {
			require.Contains(s, served, trigger)
			compared++
		}
	}
	require.Positive(s, compared)
}
