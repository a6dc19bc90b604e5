//go:build linux

package chaos_test

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/schemas"
)

var layouts = map[string]schemas.Layout{"default": schemas.DefaultLayout, "wide": {Partitions: 48, Shards: 16, Streams: 3}}

// plan is what a seed and the flags choose before a run begins.
type plan struct {
	seed   uint64
	layout schemas.Layout
	faults []fault
	isOnS3 bool
	// isBrief means that the run need not last until the guard has tripped.
	isBrief bool
}

// isOnS3 holds for every third seed, so that each layout has its share.
func isOnS3(seed uint64) bool { return *storeName == "s3" || *storeName == "" && seed%3 == 1 }

func anyIsOnS3() bool {
	for seed := *firstSeed; seed < *firstSeed+*runs; seed++ {
		if isOnS3(seed) {
			return true
		}
	}
	return false
}

// newPlan takes faults whose names match the pattern. Odd seeds have the wide layout.
func newPlan(t *testing.T, seed uint64, pattern string) plan {
	name := *layoutName
	if name == "" {
		name = []string{"default", "wide"}[seed%2]
	}
	require.Contains(t, layouts, name)
	p := plan{seed: seed, layout: layouts[name], faults: slices.Concat(faults, linkFaults), isOnS3: isOnS3(seed)}
	require.Contains(t, []string{"", "disk", "s3"}, *storeName)
	if p.isOnS3 {
		p.faults = append(p.faults, s3Faults...)
	}
	if !*isLone {
		p.faults = append(p.faults, clusterFaults...)
	}
	if p.layout.Partitions > p.layout.Shards {
		p.faults = append(p.faults, shardFaults...)
	}
	wanted, err := regexp.Compile(pattern)
	require.NoError(t, err)
	p.faults = slices.DeleteFunc(p.faults, func(f fault) bool { return !wanted.MatchString(f.name) })
	require.NotEmpty(t, p.faults, "no fault has such a name")
	rand.New(rand.NewPCG(seed, 1)).Shuffle(len(p.faults), func(i, j int) { p.faults[i], p.faults[j] = p.faults[j], p.faults[i] })
	p.faults = p.faults[:min(*perRun, len(p.faults))]
	return p
}

// splitsCluster tells whether the servers must talk through proxies, which costs CPU.
func (p plan) splitsCluster() bool {
	return slices.ContainsFunc(p.faults, func(f fault) bool { return f.name == serverSplit })
}
