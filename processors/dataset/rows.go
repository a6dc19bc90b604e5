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
	RSRP     float32   `parquet:"rsrp"`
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

var rowFormat = format[schemas.Row, storedRow]{
	content: "labelled rows", encode: encodeRow, decode: decodeRow,
	suit: func(first []schemas.Row) []parquet.WriterOption {
		return levelEncoding(!slices.ContainsFunc(first, func(row schemas.Row) bool { return hasFractions(row.Cells) }))
	},
}

// levelEncoding puts levels in whole dB into a dictionary, which is both smaller and quicker than to
// compress them. Other levels may all differ.
func levelEncoding(areWhole bool) []parquet.WriterOption {
	if !areWhole {
		return nil
	}
	return []parquet.WriterOption{parquet.DefaultEncodingFor(parquet.Float, &parquet.RLEDictionary)}
}

func hasFractions(cells []schemas.Cell) bool {
	isFraction := func(level float32) bool { return level != float32(int(level)) }
	return slices.ContainsFunc(cells, func(cell schemas.Cell) bool {
		return isFraction(cell.RSRP) || slices.ContainsFunc(cell.BeamRSRP, isFraction)
	})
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

func decodeRow(from *storedRow) (schemas.Row, error) {
	row := schemas.Row{UE: from.UE, Time: schemas.Time(from.Time), Episode: schemas.Time(from.Episode), Serving: from.Serving, Cells: decodeCells(from.Cells)}
	if from.TEF != nil {
		row.TEF, row.Target = *from.TEF, from.Target
	}
	for _, stored := range from.Handovers {
		event := schemas.Event{A5: stored.Event == "A5", Threshold1: stored.Threshold1, Threshold2: stored.Threshold2}
		row.Handovers = append(row.Handovers, schemas.Handover{T0: schemas.Time(stored.T0), A3: schemas.Time(stored.A3), Target: stored.Target, Event: event})
	}
	return row, row.Validate()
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

func decodeCells(from []storedCell) (cells []schemas.Cell) {
	cells = slices.Grow(cells, len(from))
	for _, stored := range from {
		cell := schemas.Cell{ID: stored.Cell, RSRP: stored.RSRP}
		if len(stored.Beams)+len(stored.BeamRSRP) > 0 {
			cell.Beams, cell.BeamRSRP = stored.Beams, stored.BeamRSRP
		}
		cells = append(cells, cell)
	}
	return cells
}
