package dataset

import (
	"math"
	"time"

	"eshop/internal/parquetfile"
	"eshop/schemas"
)

// storedCriteria has the names of a settings table's columns.
type storedCriteria struct {
	// These four are eventColumns.
	Event      string  `parquet:"event,optional"`
	Quantity   string  `parquet:"quantity,optional"`
	Threshold1 float32 `parquet:"threshold1,optional"`
	Threshold2 float32 `parquet:"threshold2,optional"`

	OffsetDB        float32      `parquet:"offset_db"`
	HysteresisDB    float32      `parquet:"hysteresis_db"`
	TimeToTriggerMS float64      `parquet:"time_to_trigger_ms"`
	Pairs           []storedPair `parquet:"pairs,list"`
	EarlyConfidence float32      `parquet:"early_confidence,optional"`
}

type storedPair struct {
	Neighbour       string  `parquet:"neighbour"`
	OffsetDB        float32 `parquet:"individual_offset_db"`
	TimeToTriggerMS float64 `parquet:"time_to_trigger_ms"`
	Allowed         *bool   `parquet:"allowed"`
}

// criteriaExist is the definition level of an empty list of pairs.
const criteriaExist = 1

func toMilliseconds(duration time.Duration) float64 {
	return float64(duration) / float64(time.Millisecond)
}

func fromMilliseconds(ms float64) time.Duration {
	return time.Duration(math.Round(ms * float64(time.Millisecond)))
}

// criteriaEncoder returns what adds a row's criteria. It must run before the guide gets its entry.
func criteriaEncoder(to *parquetfile.Writer, guide *parquetfile.Column) func(*schemas.Criteria) {
	group := to.Sparse(guide)
	event, pairs := newEventColumns(group.Column, "criteria"), pairsEncoder(group)
	offset, hysteresis, timeToTrigger := group.Column("criteria.offset_db"), group.Column("criteria.hysteresis_db"), group.Column("criteria.time_to_trigger_ms")
	early := group.Column("criteria.early_confidence")
	var last *schemas.Criteria
	return func(criteria *schemas.Criteria) {
		if !group.Needs(criteria != nil) || criteria == last && group.RepeatRow() {
			return
		}
		last = criteria
		group.BeginRow()
		if criteria == nil {
			group.Absent()
			return
		}
		event.add(0, criteria.Event)
		offset.Floats(0, criteria.OffsetDB)
		hysteresis.Floats(0, criteria.HysteresisDB)
		timeToTrigger.Double(0, toMilliseconds(criteria.TimeToTrigger))
		pairs(criteria.Pairs)
		early.OptionalFloat(0, criteria.EarlyConfidence, criteria.AllowsEarly())
	}
}

func pairsEncoder(to *parquetfile.Sparse) func([]schemas.Pair) {
	neighbour, offset := to.Column("criteria.pairs.neighbour"), to.Column("criteria.pairs.individual_offset_db")
	timeToTrigger, allowed := to.Column("criteria.pairs.time_to_trigger_ms"), to.Column("criteria.pairs.allowed")
	return func(pairs []schemas.Pair) {
		if len(pairs) == 0 {
			for _, column := range []*parquetfile.Column{neighbour, offset, timeToTrigger, allowed} {
				column.Missing(0, criteriaExist)
			}
		}
		for i, pair := range pairs {
			repetition := byte(min(i, 1))
			neighbour.Text(repetition, pair.Neighbour)
			offset.Floats(repetition, pair.OffsetDB)
			timeToTrigger.Double(repetition, toMilliseconds(pair.TimeToTrigger))
			allowed.OptionalBool(repetition, pair.Allowed)
		}
	}
}

// criteriaDecoder gives consecutive rows with equal criteria the same pointer, as the labeller does.
func criteriaDecoder(from *leaves) func() *schemas.Criteria {
	offset, hysteresis, timeToTrigger := from.floats("criteria.offset_db"), from.floats("criteria.hysteresis_db"), from.doubles("criteria.time_to_trigger_ms")
	if offset.isEmpty() {
		return func() *schemas.Criteria { return nil }
	}
	event, appendPairs := eventDecoder(from, "criteria"), pairsDecoder(from)
	early := from.floats("criteria.early_confidence")
	var read schemas.Criteria
	var last *schemas.Criteria
	return func() *schemas.Criteria {
		var exist bool
		read.OffsetDB, exist = offset.next()
		read.HysteresisDB, read.TimeToTrigger = hysteresis.value(), fromMilliseconds(timeToTrigger.value())
		read.Event, read.Pairs = event(), appendPairs(read.Pairs[:0])
		read.EarlyConfidence = early.value()
		if !exist {
			return nil
		}
		if !read.Equal(last) {
			last = new(read)
			last.Pairs = append([]schemas.Pair(nil), read.Pairs...)
		}
		return last
	}
}

func pairsDecoder(from *leaves) func([]schemas.Pair) []schemas.Pair {
	neighbours, offset := from.texts("criteria.pairs.neighbour"), from.floats("criteria.pairs.individual_offset_db")
	timeToTrigger, allowed := from.doubles("criteria.pairs.time_to_trigger_ms"), from.flags("criteria.pairs.allowed")
	return func(pairs []schemas.Pair) []schemas.Pair {
		for more := true; more; more = neighbours.goesOn(1) {
			neighbour, exists := neighbours.next()
			pair := schemas.Pair{Neighbour: neighbour, OffsetDB: offset.value(), TimeToTrigger: fromMilliseconds(timeToTrigger.value()), Allowed: allowed.pointer()}
			if exists {
				pairs = append(pairs, pair)
			}
		}
		return pairs
	}
}
