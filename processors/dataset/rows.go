package dataset

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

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
}

type storedCell struct {
	Cell     string    `parquet:"cell"`
	RSRP     float32   `parquet:"rsrp"`
	BestBeam *int32    `parquet:"best_beam"`
	Beams    []int32   `parquet:"beams,list"`
	BeamRSRP []float32 `parquet:"beam_rsrp,list"`
}

type storedHandover struct {
	T0     int64  `parquet:"t0,timestamp(microsecond)"`
	A3     int64  `parquet:"a3_time,timestamp(microsecond)"`
	Target string `parquet:"target"`
	// NULL for A3. A threshold is NULL too if it is unknown.
	Event      string  `parquet:"event,optional"`
	Threshold1 float32 `parquet:"threshold1,optional"`
	Threshold2 float32 `parquet:"threshold2,optional"`
	// The time-to-trigger needs no column, as it is A3 less T0.
	OffsetDB     float32 `parquet:"offset_db"`
	HysteresisDB float32 `parquet:"hysteresis_db"`
}

var rowFormat = format[schemas.Row, storedRow]{content: "labelled rows", encoder: rowEncoder, decoder: rowDecoder}

// CreateRows begins a file of labelled rows.
func CreateRows(path string) (*Writer[schemas.Row], error) { return rowFormat.create(path) }

// ReadRows reads a file of labelled rows in order.
func ReadRows(path string, each func(schemas.Row)) error { return rowFormat.read(path, always(each)) }

// CheckRows reads no more than it takes to tell that the file is a whole one of labelled rows.
func CheckRows(path string) error {
	return rowFormat.open(path, func(*parquet.File) error { return nil })
}

// HoldsRows reports whether the file is Parquet with the columns that only labelled rows have, whoever wrote it.
// Why a file cannot be opened is left for its reader to say.
func HoldsRows(path string) (holds bool) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() { // a pipe can be opened only once
		return false
	}
	_ = parquetfile.Open(path, func(file *parquet.File) error {
		holds = file.Root().Column("tef") != nil && file.Root().Column("handovers") != nil
		return nil
	})
	return holds
}

// Files lists the Parquet files at or under path.
func Files(path string) ([]string, error) {
	root, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	var files []string
	err = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasSuffix(name, ".parquet") {
			files = append(files, name)
		}
		return err
	})
	return files, err
}

func rowEncoder(to *parquetfile.Writer) func(*schemas.Row) {
	ue, time, episode, serving := to.Column("ue"), to.Column("time"), to.Column("episode"), to.Column("serving")
	tef, target, cells, handovers := to.Column("tef"), to.Column("target"), cellsEncoder(to), handoversEncoder(to)
	return func(row *schemas.Row) {
		ue.Text(0, row.UE)
		time.Int64(0, int64(row.Time))
		episode.Int64(0, int64(row.Episode))
		serving.Text(0, row.Serving)
		if target.Text(0, row.Target); row.Labelled() {
			tef.Double(0, row.TEF)
		} else {
			tef.Null(0)
		}
		cells(row.Cells)
		handovers(row.Handovers)
	}
}

func handoversEncoder(to *parquetfile.Writer) func([]schemas.Handover) {
	t0, a3, target := to.Column("handovers.t0"), to.Column("handovers.a3_time"), to.Column("handovers.target")
	kind, threshold1, threshold2 := to.Column("handovers.event"), to.Column("handovers.threshold1"), to.Column("handovers.threshold2")
	offset, hysteresis := to.Column("handovers.offset_db"), to.Column("handovers.hysteresis_db")
	return listEncoder(func(repetition byte, handover *schemas.Handover) {
		t0.Int64(repetition, int64(handover.T0))
		a3.Int64(repetition, int64(handover.A3))
		if target.Text(repetition, handover.Target); handover.Event.A5 {
			kind.Text(repetition, "A5")
		} else {
			kind.Null(repetition)
		}
		threshold1.FloatOrNull(repetition, handover.Event.Threshold1)
		threshold2.FloatOrNull(repetition, handover.Event.Threshold2)
		offset.Floats(repetition, handover.OffsetDB)
		hysteresis.Floats(repetition, handover.HysteresisDB)
	}, t0, a3, target, kind, threshold1, threshold2, offset, hysteresis)
}

func rowDecoder(from *leaves) func() (schemas.Row, error) {
	ue, time, episode, serving := from.texts("ue"), from.int64s("time"), from.int64s("episode"), from.texts("serving")
	tef, target, cells, handovers := from.doubles("tef"), from.texts("target"), cellsDecoder(from), handoversDecoder(from)
	return func() (schemas.Row, error) {
		row := schemas.Row{
			UE: ue.value(), Time: schemas.Time(time.value()), Episode: schemas.Time(episode.value()), Serving: serving.value(),
			Target: target.value(), Cells: cells(), Handovers: handovers(),
		}
		var isLabelled bool
		if row.TEF, isLabelled = tef.next(); !isLabelled {
			row.Target = ""
		}
		return row, row.Validate()
	}
}

func handoversDecoder(from *leaves) func() []schemas.Handover {
	t0, a3, target := from.int64s("handovers.t0"), from.int64s("handovers.a3_time"), from.texts("handovers.target")
	kind, threshold1, threshold2 := from.texts("handovers.event"), from.floats("handovers.threshold1"), from.floats("handovers.threshold2")
	offset, hysteresis := from.floats("handovers.offset_db"), from.floats("handovers.hysteresis_db")
	paper := schemas.PaperSettings() // for a file that has neither column
	return func() (handovers []schemas.Handover) {
		for more := true; more; more = t0.goesOn(1) {
			began, exists := t0.next()
			event := schemas.Event{A5: kind.value() == "A5", Threshold1: threshold1.value(), Threshold2: threshold2.value()}
			handover := schemas.Handover{
				T0: schemas.Time(began), A3: schemas.Time(a3.value()), Target: target.value(), Event: event,
				OffsetDB: offset.valueOr(paper.OffsetDB), HysteresisDB: hysteresis.valueOr(paper.HysteresisDB),
			}
			if exists {
				handovers = append(handovers, handover)
			}
		}
		return handovers
	}
}

func cellsEncoder(to *parquetfile.Writer) func([]schemas.Cell) {
	ids, rsrp, best, beams, levels := to.Column("cells.cell"), to.Column("cells.rsrp"), to.Column("cells.best_beam"), to.Column("cells.beams"), to.Column("cells.beam_rsrp")
	return listEncoder(func(repetition byte, cell *schemas.Cell) {
		ids.Text(repetition, cell.ID)
		rsrp.Floats(repetition, cell.RSRP)
		if beam, ok := cell.BestBeam(); ok {
			best.Beams(repetition, beam)
		} else {
			best.Null(repetition)
		}
		beams.Beams(repetition, cell.Beams...)
		levels.Floats(repetition, cell.BeamRSRP...)
	}, ids, rsrp, best, beams, levels)
}

func cellsDecoder(from *leaves) func() []schemas.Cell {
	ids, rsrp, beams, levels := from.texts("cells.cell"), from.floats("cells.rsrp"), from.int32s("cells.beams"), from.floats("cells.beam_rsrp")
	var cells []schemas.Cell
	return func() []schemas.Cell {
		cells = cells[:0]
		for more := true; more; more = ids.goesOn(1) {
			id, exists := ids.next()
			if cell := (schemas.Cell{ID: id, RSRP: rsrp.value(), Beams: beams.list(2), BeamRSRP: levels.list(2)}); exists {
				cells = append(cells, cell)
			}
		}
		return append([]schemas.Cell(nil), cells...)
	}
}
