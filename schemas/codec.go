package schemas

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"eshop/schemas/wire"
)

//go:generate sh -c "protoc -I proto --plugin=protoc-gen-go=$DOLLAR(go tool -n protoc-gen-go) --go_out=wire --go_opt=paths=source_relative proto/report.proto"

// Indexed by the enum values of proto/report.proto.
var (
	kinds   = []Kind{"", KindReport, KindA3, KindHandover, KindClose, KindA5}
	sources = []LabelSource{"", FromA3, FromServing, FromMachine}
)

// MarshalBatch encodes a batch as the protobuf message that travels on the bus.
func MarshalBatch(b *Batch) ([]byte, error) {
	if err := b.Validate(); err != nil {
		return nil, err
	}
	message := &wire.Batch{
		Version: Version,
		Labelling: &wire.Labelling{
			Source:          wire.Labelling_Source(numberOf(sources, b.Labelling.Source)),
			TimeToTriggerUs: b.Labelling.TimeToTrigger.Microseconds(),
			OffsetDb:        b.Labelling.OffsetDB,
			HysteresisDb:    b.Labelling.HysteresisDB,
			MaxGapUs:        b.Labelling.MaxGap.Microseconds(),
			A5:              b.Labelling.Event.A5,
			Threshold1Dbm:   b.Labelling.Event.Threshold1,
			Threshold2Dbm:   b.Labelling.Event.Threshold2,
		},
		Records: pointers[wire.Record](len(b.Records)),
	}
	for i, to := range message.Records {
		from := &b.Records[i]
		to.Kind, to.Ue, to.TimeUs = wire.Record_Kind(numberOf(kinds, from.Kind)), from.UE, int64(from.Time)
		to.Serving, to.Target, to.Cells = from.Serving, from.Target, pointers[wire.Cell](len(from.Cells))
		for j, cell := range to.Cells {
			source := &from.Cells[j]
			cell.Cell, cell.Rsrp, cell.Beams, cell.BeamRsrp = source.ID, source.RSRP, source.Beams, source.BeamRSRP
		}
	}
	return proto.Marshal(message)
}

// UnmarshalBatch decodes and validates a message from the bus.
func UnmarshalBatch(data []byte) (*Batch, error) {
	var message wire.Batch
	if err := proto.Unmarshal(data, &message); err != nil || message.Version == 0 {
		return nil, errors.New("not a protobuf batch of reports")
	}
	if err := CheckVersion("batch", int(message.Version)); err != nil {
		return nil, err
	}
	labelling := message.GetLabelling()
	batch := &Batch{
		Labelling: Labelling{
			Source:        nameOf(sources, int(labelling.GetSource())),
			Event:         Event{labelling.GetA5(), labelling.GetThreshold1Dbm(), labelling.GetThreshold2Dbm()},
			TimeToTrigger: time.Duration(labelling.GetTimeToTriggerUs()) * time.Microsecond,
			OffsetDB:      labelling.GetOffsetDb(),
			HysteresisDB:  labelling.GetHysteresisDb(),
			MaxGap:        time.Duration(labelling.GetMaxGapUs()) * time.Microsecond,
		},
		Records: make([]Record, len(message.Records)),
	}
	for i, from := range message.Records {
		to := &batch.Records[i]
		*to = Record{Kind: nameOf(kinds, int(from.Kind)), UE: from.Ue, Time: Time(from.TimeUs), Serving: from.Serving, Target: from.Target}
		if len(from.Cells) > 0 {
			to.Cells = make([]Cell, len(from.Cells))
		}
		for j, cell := range from.Cells {
			to.Cells[j] = Cell{ID: cell.Cell, RSRP: cell.Rsrp, Beams: cell.Beams, BeamRSRP: cell.BeamRsrp}
		}
	}
	if err := batch.Validate(); err != nil {
		return nil, err
	}
	return batch, nil
}

// MaxEncodedSize bounds the bytes that the record adds to an encoded batch.
func (r *Record) MaxEncodedSize() int {
	size := 32 + len(r.UE) + len(r.Serving) + len(r.Target)
	for i := range r.Cells {
		size += 20 + len(r.Cells[i].ID) + 6*len(r.Cells[i].Beams)
	}
	return size
}

// CheckVersion refuses a message or file, named by what, in a format that this release cannot read.
func CheckVersion(what string, version int) error {
	if version != Version {
		return fmt.Errorf("%s has format version %d; this eshop reads version %d", what, version, Version)
	}
	return nil
}

// pointers allocates n messages in one block.
func pointers[T any](n int) []*T {
	block, list := make([]T, n), make([]*T, n)
	for i := range block {
		list[i] = &block[i]
	}
	return list
}

func numberOf[T comparable](names []T, name T) int32 { return int32(slices.Index(names, name)) }

func nameOf[T any](names []T, number int) T {
	if number < 0 || number >= len(names) {
		return names[0]
	}
	return names[number]
}
