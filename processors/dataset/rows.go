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
	// Files of the first release lack the rest.
	ServingCarrier string             `parquet:"serving_carrier,optional"`
	Numbers        map[string]float64 `parquet:"numbers,optional"`
	Criteria       *storedCriteria    `parquet:"criteria"`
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
	// Only a regular file is examined, because a pipe can be opened only once.
	if err != nil || !info.Mode().IsRegular() {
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
	ue, time, episode, serving := from.texts("ue"), from.int64s("time"), from.int64s("episode"), from.texts("serving")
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
