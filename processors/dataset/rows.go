package dataset

import (
	"context"

	"github.com/parquet-go/parquet-go"

	"eshop/internal/parquetfile"
	"eshop/schemas"
)

// storedRow is the Row of schemas/proto/outputs.proto.
type storedRow struct {
	UE        string           `parquet:"ue"`
	Time      int64            `parquet:"time,timestamp(microsecond)"`
	Episode   int64            `parquet:"episode,timestamp(microsecond)"`
	Serving   string           `parquet:"serving,optional"`
	TEF       *float64         `parquet:"tef"`
	Target    string           `parquet:"target,optional"`
	Cells     []storedCell     `parquet:"cells,list"`
	Handovers []storedHandover `parquet:"handovers,list"`
	// Files of the first release lack the rest.
	ServingCarrier string             `parquet:"serving_carrier,optional"`
	Numbers        map[string]float64 `parquet:"numbers,optional"`
	Criteria       *storedCriteria    `parquet:"criteria"`
}

var rowFormat = format[schemas.Row, storedRow]{
	content: "labelled rows", encoder: rowEncoder, decoder: rowDecoder,
	marks: []string{"tef", "handovers"},
	editions: [][]string{
		{
			"ue", "time", "episode", "serving", "tef", "target",
			"cells.cell", "cells.rsrp", "cells.beams", "cells.beam_rsrp", "handovers.t0", "handovers.a3_time", "handovers.target",
		},
		{"handovers.event", "handovers.threshold1", "handovers.threshold2"},
		{"handovers.offset_db", "handovers.hysteresis_db"},
		{
			"serving_carrier", "numbers.key", "numbers.value", "handovers.quantity",
			"cells.carrier", "cells.rsrq", "cells.beam_rsrq", "cells.sinr", "cells.beam_sinr",
			"criteria.event", "criteria.quantity", "criteria.threshold1", "criteria.threshold2",
			"criteria.offset_db", "criteria.hysteresis_db", "criteria.time_to_trigger_ms",
			"criteria.pairs.neighbour", "criteria.pairs.individual_offset_db", "criteria.pairs.time_to_trigger_ms", "criteria.pairs.allowed",
		},
		{"criteria.early_confidence"},
	},
}

// CreateRows begins a file of labelled rows.
func CreateRows(path string) (*Writer[schemas.Row], error) { return rowFormat.create(path) }

// ReadRows reads a file of labelled rows in order.
func ReadRows(path string, each func(schemas.Row)) error { return rowFormat.read(path, always(each)) }

// EachRow is ReadRows for a caller that may stop early, with an error or by ending the context.
func EachRow(ctx context.Context, path string, each func(schemas.Row) error) error {
	return rowFormat.read(path, func(row schemas.Row) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return each(row)
	})
}

// CheckRows reads no more than it takes to tell that the file is a whole one of labelled rows.
func CheckRows(path string) error {
	return rowFormat.open(path, func(*parquet.File) error { return nil })
}

func rowEncoder(to *parquetfile.Writer) func(*schemas.Row) {
	ue, time, episode, serving := to.Column("ue"), to.Column("time"), to.Column("episode"), to.Column("serving")
	tef, target, cells, handovers := to.Column("tef"), to.Column("target"), cellsEncoder(to), handoversEncoder(to)
	context, criteria := contextEncoder(to, ue), criteriaEncoder(to, ue)
	return func(row *schemas.Row) {
		// These come before their guide column.
		context(row.ServingCarrier, row.Numbers)
		criteria(row.Criteria)
		ue.Text(0, row.UE)
		time.Int64(0, int64(row.Time))
		episode.Int64(0, int64(row.Episode))
		serving.Text(0, row.Serving)
		target.Text(0, row.Target)
		if row.Labelled() {
			tef.Double(0, row.TEF)
		} else {
			tef.Null(0)
		}
		cells(row.Cells)
		handovers(row.Handovers)
	}
}

func rowDecoder(from *leaves) func() (schemas.Row, error) {
	ue, time, episode, serving := from.texts("ue"), from.times("time"), from.times("episode"), from.texts("serving")
	tef, target, cells, handovers := from.doubles("tef"), from.texts("target"), cellsDecoder(from), handoversDecoder(from)
	context, criteria := contextDecoder(from), criteriaDecoder(from)
	return func() (schemas.Row, error) {
		row := schemas.Row{
			UE: ue.value(), Time: schemas.Time(time.value()), Episode: schemas.Time(episode.value()), Serving: serving.value(),
			Target: target.value(), Cells: cells(), Handovers: handovers(), Criteria: criteria(),
		}
		row.ServingCarrier, row.Numbers = context()
		var isLabelled bool
		row.TEF, isLabelled = tef.next()
		if !isLabelled {
			row.Target = ""
		}
		return row, row.Validate()
	}
}
