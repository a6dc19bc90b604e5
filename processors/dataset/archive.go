package dataset

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"eshop/schemas"
)

// Archived is a record of the report stream, with all that its message said of it.
type Archived struct {
	schemas.Record
	Labelling schemas.Labelling
	Sequence  uint64
	Stored    schemas.Time
}

type storedRecord struct {
	Kind      string          `parquet:"kind,dict"`
	UE        string          `parquet:"ue,dict"`
	Time      int64           `parquet:"time,timestamp(microsecond)"`
	Serving   string          `parquet:"serving,optional,dict"`
	Target    string          `parquet:"target,optional,dict"`
	Cells     []storedCell    `parquet:"cells,list"`
	Sequence  int64           `parquet:"sequence"`
	Stored    int64           `parquet:"stored,timestamp(microsecond)"`
	Labelling storedLabelling `parquet:"labelling"`
}

// storedLabelling is the Labelling of schemas/proto/report.proto.
type storedLabelling struct {
	Source          string  `parquet:"source,dict"`
	TimeToTriggerUS int64   `parquet:"time_to_trigger_us"`
	OffsetDB        float32 `parquet:"offset_db"`
	HysteresisDB    float32 `parquet:"hysteresis_db"`
	MaxGapUS        int64   `parquet:"max_gap_us"`
	A5              bool    `parquet:"a5"`
	Threshold1      float32 `parquet:"threshold1_dbm"`
	Threshold2      float32 `parquet:"threshold2_dbm"`
}

var archiveFormat = format[Archived, storedRecord]{
	content: "archived records",
	encode: func(from *Archived, to *storedRecord) {
		l := &from.Labelling
		*to = storedRecord{
			string(from.Kind), from.UE, int64(from.Time), from.Serving, from.Target, encodeCells(to.Cells[:0], from.Cells), int64(from.Sequence), int64(from.Stored),
			storedLabelling{string(l.Source), l.TimeToTrigger.Microseconds(), l.OffsetDB, l.HysteresisDB, l.MaxGap.Microseconds(), l.Event.A5, l.Event.Threshold1, l.Event.Threshold2},
		}
	},
	decode: func(from *storedRecord) (Archived, error) {
		l := &from.Labelling
		archived := Archived{
			schemas.Record{Kind: schemas.Kind(from.Kind), UE: from.UE, Time: schemas.Time(from.Time), Serving: from.Serving, Target: from.Target, Cells: decodeCells(from.Cells)},
			schemas.Labelling{
				Source: schemas.LabelSource(l.Source), Event: schemas.Event{A5: l.A5, Threshold1: l.Threshold1, Threshold2: l.Threshold2}, OffsetDB: l.OffsetDB, HysteresisDB: l.HysteresisDB,
				TimeToTrigger: time.Duration(l.TimeToTriggerUS) * time.Microsecond, MaxGap: time.Duration(l.MaxGapUS) * time.Microsecond,
			},
			uint64(from.Sequence), schemas.Time(from.Stored),
		}
		return archived, cmp.Or(archived.Record.Validate(), archived.Labelling.Validate())
	},
}

// CreateArchive begins a file of raw records.
func CreateArchive(path string) (*Writer[Archived], error) { return archiveFormat.create(path) }

// ReadArchive reads such a file in order.
func ReadArchive(path string, each func(Archived) error) error { return archiveFormat.read(path, each) }

// PartitionTag is in the name of each file that a worker writes, after its stream's id.
func PartitionTag(partition int) string { return fmt.Sprintf(".p%02d.", partition) }

// ArchiveFiles lists each partition's files at or under the paths, in the order of their writing.
func ArchiveFiles(paths []string) (partitions [schemas.Partitions][]string, err error) {
	var all []string
	for _, path := range paths {
		files, err := Files(path)
		if err != nil {
			return partitions, err
		} else if len(files) == 0 {
			return partitions, fmt.Errorf("%s holds no Parquet files", path)
		}
		all = append(all, files...)
	}
	slices.SortFunc(all, func(a, b string) int { return strings.Compare(filepath.Base(a), filepath.Base(b)) })
	for _, file := range slices.CompactFunc(all, func(a, b string) bool { return filepath.Base(a) == filepath.Base(b) }) {
		partition := 0
		for ; partition < schemas.Partitions && !strings.Contains(filepath.Base(file), PartitionTag(partition)); partition++ {
		}
		if partition == schemas.Partitions {
			return partitions, fmt.Errorf("%s is not named as 'eshop archive' names its files; a feed goes to 'eshop ingest'", file)
		}
		partitions[partition] = append(partitions[partition], file)
	}
	return partitions, nil
}
