// Package corpus holds labelled rows for training and scoring, at any size. It sorts them by UE into
// a temporary file, and keeps only an index in memory. Of eshop it imports schemas, stage, storage, extsort, packed,
// snapshot, labels and dataset.
package corpus

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"
	"sync/atomic"
	"time"

	"eshop/internal/stage"
	"eshop/internal/storage"
	"eshop/processors/labels"
	"eshop/schemas"
)

const (
	chunkRows = 256
	// leadUp goes unscored in an episode whose start is missing. A processor's file usually begins a
	// UE's rows just before a handover, which no method could then prepare in time.
	leadUp = time.Second
	// maxWaitingBytes bounds the rows that wait in memory for more of their UE's.
	maxWaitingBytes = 32 << 20
)

// ErrAllEarly means that there are rows, but no control group among them.
var ErrAllEarly = errors.New("every report is of a UE that could be handed over early, and so has no label; an early_share below 1 leaves some UEs to learn from and to score on")

// Corpus must be closed.
type Corpus struct {
	// Episodes are ordered by UE and time.
	Episodes Episodes
	// Files holds the names of the files that Load read, as dataset.Name gives them.
	Files []string
	// EarlyRows counts the rows that are in no episode, as their UEs could be handed over early.
	EarlyRows int

	spool  storage.Scratch
	writer *bufio.Writer
	size   int64
	ues    map[string]*ueChunks
	// early holds each UE's chunks of the EarlyRows.
	early   map[string][]chunk
	waiting int
	// file is the index in Files of the one from which rows are being added.
	file    int
	failure atomic.Pointer[error]
}

// chunk is a run of one episode's rows, in time order, under the same criteria.
type chunk struct {
	offset     int64
	size, rows int
	// file is an index into Corpus.Files.
	file     int
	labelled int
	// episode is when the episode began. first and end are the times of the chunk's first and last rows.
	episode, first, end schemas.Time
	// carrier is the serving cell's carrier.
	carrier   string
	criteria  *schemas.Criteria
	handovers []schemas.Handover
	// after holds, for each handover, the time of the row that it follows.
	after []schemas.Time
}

type ueChunks struct {
	done []chunk
	open chunk
	data []byte
}

// build sorts the rows that fill adds into a file in the folder for temporary files.
func build(fill func(*Corpus) error) (*Corpus, error) {
	spool, err := storage.NewScratch()
	if err != nil {
		return nil, err
	}
	c := &Corpus{spool: spool, writer: bufio.NewWriterSize(spool, 1<<18), ues: map[string]*ueChunks{}, early: map[string][]chunk{}}
	err = fill(c)
	if err == nil {
		err = c.finish()
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Build holds the rows that fill adds, each UE's in time order.
func Build(fill func(add func(*schemas.Row))) (*Corpus, error) {
	return build(func(c *Corpus) error {
		fill(c.add)
		return nil
	})
}

// Label runs the labeller over a source.
func Label(ctx context.Context, source stage.Source, maxCountdown time.Duration) (*Corpus, error) {
	return build(func(c *Corpus) error {
		_, err := stage.Run(ctx, source, labels.New(maxCountdown), func(rows []schemas.Row) error {
			for i := range rows {
				c.add(&rows[i])
			}
			return nil
		})
		return err
	})
}

// add takes the next row. A UE's rows come in time order, or at least in ordered runs that do not overlap.
func (c *Corpus) add(row *schemas.Row) {
	ue := c.ues[row.UE]
	if ue == nil {
		ue = new(ueChunks)
		c.ues[row.UE] = ue
	}
	open := &ue.open
	if open.rows == chunkRows || open.episode != row.Episode || row.Time <= open.end || open.carrier != row.ServingCarrier || !open.criteria.Equal(row.Criteria) {
		c.flush(ue)
	}
	if open.rows == 0 {
		open.episode, open.first, open.end, open.file = row.Episode, row.Time, row.Time, c.file
		open.carrier, open.criteria = row.ServingCarrier, row.Criteria
	}
	before := len(ue.data)
	ue.data = appendContent(binary.AppendUvarint(ue.data, uint64(row.Time-open.end)), row)
	if row.Labelled() {
		open.labelled++
	}
	for _, handover := range row.Handovers {
		open.handovers, open.after = append(open.handovers, handover), append(open.after, row.Time)
	}
	open.rows, open.end = open.rows+1, row.Time
	c.waiting += len(ue.data) - before
	if c.waiting > maxWaitingBytes {
		c.flushAll()
	}
}

func (c *Corpus) flush(ue *ueChunks) {
	if ue.open.rows > 0 {
		_, _ = c.writer.Write(ue.data) // The writer keeps any error, and finish reports it.
		ue.open.offset, ue.open.size = c.size, len(ue.data)
		c.size, c.waiting = c.size+int64(len(ue.data)), c.waiting-len(ue.data)
		*ue = ueChunks{done: append(ue.done, ue.open)}
	}
}

func (c *Corpus) flushAll() {
	for _, ue := range c.ues {
		c.flush(ue)
	}
}

// order sorts each UE's finished chunks by time, and fails if any overlap.
func (c *Corpus) order() error {
	for _, ue := range slices.Sorted(maps.Keys(c.ues)) {
		chunks := c.ues[ue].done
		slices.SortFunc(chunks, func(a, b chunk) int { return cmp.Compare(a.first, b.first) })
		for i := 1; i < len(chunks); i++ {
			if chunks[i].first <= chunks[i-1].end {
				return fmt.Errorf("UE %q has %w at %s; does the data hold one feed twice?", ue, errOverlap, chunks[i].first)
			}
		}
	}
	return nil
}

// finish puts the rows together as episodes.
func (c *Corpus) finish() error {
	c.flushAll()
	if err := c.writer.Flush(); err != nil {
		return fmt.Errorf("%w; TMPDIR chooses where the rows are sorted", err)
	}
	if err := c.order(); err != nil {
		return err
	}
	for _, ue := range slices.Sorted(maps.Keys(c.ues)) {
		chunks := c.ues[ue].done
		for i, next := range chunks {
			if next.criteria.AllowsEarly() {
				c.EarlyRows += next.rows
				c.early[ue] = append(c.early[ue], next)
				continue
			}
			if i == 0 || next.episode != chunks[i-1].episode || chunks[i-1].criteria.AllowsEarly() {
				c.Episodes = append(c.Episodes, Episode{UE: ue, corpus: c})
				if next.first > next.episode {
					c.Episodes[len(c.Episodes)-1].ScoredFrom = next.first.Add(leadUp)
				}
			}
			c.Episodes[len(c.Episodes)-1].append(next)
		}
	}
	c.ues = nil
	if len(c.Episodes) == 0 && c.EarlyRows > 0 {
		return ErrAllEarly
	}
	c.Episodes.fillCriteria()
	return nil
}

// Err returns the first failure to read rows back. Whatever was computed from them is then void.
func (c *Corpus) Err() error {
	if failure := c.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// Omitted tells of the EarlyRows.
func (c *Corpus) Omitted() string {
	return fmt.Sprintf("left out %d reports of UEs that could be handed over early, as their event reports may never have come", c.EarlyRows)
}

// IsEarly reports whether the UE's report of that time is among the EarlyRows of the episodes' corpus.
func (all Episodes) IsEarly(ue string, at schemas.Time) bool {
	if len(all) == 0 {
		return false
	}
	chunks := all[0].corpus.early[ue]
	index := sort.Search(len(chunks), func(i int) bool { return chunks[i].end >= at })
	return index < len(chunks) && chunks[index].first <= at
}

// Close removes the temporary file.
func (c *Corpus) Close() { c.spool.Discard() }
