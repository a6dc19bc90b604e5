package dataset

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"eshop/schemas"
)

// storedRow is the Row of schemas/proto/outputs.proto. An optional string is NULL when empty;
// optional numbers are pointers, because the library would write a plain 0 as NULL.
type storedRow struct {
	UE        string           `parquet:"ue,dict"`
	Time      int64            `parquet:"time,timestamp(microsecond)"`
	Episode   int64            `parquet:"episode,timestamp(microsecond)"`
	Serving   string           `parquet:"serving,optional,dict"`
	TEF       *float64         `parquet:"tef"`
	Target    string           `parquet:"target,optional,dict"`
	Cells     []storedCell     `parquet:"cells,list"`
	Handovers []storedHandover `parquet:"handovers,list"`
}

type storedCell struct {
	Cell     string    `parquet:"cell,dict"`
	RSRP     float32   `parquet:"rsrp,plain"`
	BestBeam *int32    `parquet:"best_beam"`
	Beams    []int32   `parquet:"beams,list"`
	BeamRSRP []float32 `parquet:"beam_rsrp,list"`
}

type storedHandover struct {
	T0     int64  `parquet:"t0,timestamp(microsecond)"`
	A3     int64  `parquet:"a3_time,timestamp(microsecond)"`
	Target string `parquet:"target"`
	// NULL for A3. A threshold of 0 is an unknown one, so here the library's NULL for it is right.
	Event      string  `parquet:"event,optional"`
	Threshold1 float32 `parquet:"threshold1,optional"`
	Threshold2 float32 `parquet:"threshold2,optional"`
}

var rowFormat = format[schemas.Row, storedRow]{content: "labelled rows", encode: encodeRow, decoder: rowDecoder, suit: levelEncoding}

// levelEncoding puts beams' levels in whole dB into a dictionary, which is quicker than to compress them. Other levels may all differ.
func levelEncoding(first []schemas.Row) []parquet.WriterOption {
	for _, row := range first {
		for _, cell := range row.Cells {
			if slices.ContainsFunc(cell.BeamRSRP, func(level float32) bool { return level != float32(int(level)) }) {
				return nil
			}
		}
	}
	return []parquet.WriterOption{parquet.DefaultEncodingFor(parquet.Float, &parquet.RLEDictionary)}
}

// CreateRows begins a file of labelled rows.
func CreateRows(path string) (*Writer[schemas.Row], error) { return rowFormat.create(path) }

// CreateRowsInParallel is CreateRows for a file that may use every core, and some tens of megabytes.
// Rows must not change once they have been written.
func CreateRowsInParallel(path string) (*Writer[schemas.Row], error) {
	return rowFormat.createParallel(path)
}

// ReadRows reads a file of labelled rows in order.
func ReadRows(path string, each func(schemas.Row)) error { return rowFormat.read(path, always(each)) }

// CheckRows reads no more than it takes to tell that the file is a whole one of labelled rows.
func CheckRows(path string) error {
	return rowFormat.open(path, func(*parquet.File) error { return nil })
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

// beamIndices gives every index an address, so that encoding a row allocates nothing.
var beamIndices = func() (indices [schemas.MaxBeams]int32) {
	for i := range indices {
		indices[i] = int32(i)
	}
	return indices
}()

func encodeRow(from *schemas.Row, to *storedRow) {
	*to = storedRow{
		UE: from.UE, Time: int64(from.Time), Episode: int64(from.Episode), Serving: from.Serving, Target: from.Target,
		Cells: encodeCells(to.Cells[:0], from.Cells), Handovers: to.Handovers[:0],
	}
	if from.Labelled() {
		to.TEF = &from.TEF
	}
	for _, handover := range from.Handovers {
		stored := storedHandover{int64(handover.T0), int64(handover.A3), handover.Target, "", handover.Event.Threshold1, handover.Event.Threshold2}
		if handover.Event.A5 {
			stored.Event = "A5"
		}
		to.Handovers = append(to.Handovers, stored)
	}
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
	return func() (handovers []schemas.Handover) {
		for more := true; more; more = t0.goesOn(1) {
			began, exists := t0.next()
			event := schemas.Event{A5: kind.value() == "A5", Threshold1: threshold1.value(), Threshold2: threshold2.value()}
			if handover := (schemas.Handover{T0: schemas.Time(began), A3: schemas.Time(a3.value()), Target: target.value(), Event: event}); exists {
				handovers = append(handovers, handover)
			}
		}
		return handovers
	}
}

func encodeCells(to []storedCell, cells []schemas.Cell) []storedCell {
	for i := range cells {
		cell := &cells[i]
		stored := storedCell{Cell: cell.ID, RSRP: cell.RSRP, Beams: cell.Beams, BeamRSRP: cell.BeamRSRP}
		if beam, ok := cell.BestBeam(); ok {
			stored.BestBeam = &beamIndices[beam]
		}
		to = append(to, stored)
	}
	return to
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
