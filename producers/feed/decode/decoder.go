package decode

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"eshop/producers/feed/assemble"
	"eshop/producers/feed/input"
	"eshop/producers/feed/jsontable"
	"eshop/producers/feed/mapping"
	"eshop/producers/feed/reject"
	"eshop/producers/feed/table"
	"eshop/producers/feed/timestamp"
	"eshop/schemas"
)

// Sink receives what a Decoder makes of input in any format. An error from it stops the reading.
type Sink interface {
	// Fragment takes a part of what one UE reported at one time. The fragment's memory is used again after the call.
	Fragment(part *assemble.Fragment) error
	// Settings takes a valid record whose UE's id is not yet hashed. If isRepeated, the feed gives it on every row, and only changes count.
	Settings(record schemas.Record, isRepeated bool) error
	// Reject takes a dead letter, which has been counted but not yet sealed.
	Reject(letter schemas.Reject) error
}

// Target is how input is to be read, and where the results go.
type Target struct {
	Options  *Options
	Tally    *reject.Tally
	Evidence *Evidence
	Sink     Sink
}

func newDecoder(t table.Table, spec *mapping.Mapping, s input.File, to Target) (*Decoder, error) {
	bound, err := bind(spec, t, s, to.Options)
	if err != nil {
		return nil, err
	}
	usesNRIndex := slices.ContainsFunc(bound.slots, func(s slot) bool { return s.unit == mapping.NRIndex })
	to.Evidence.UsesNRIndex = to.Evidence.UsesNRIndex || usesNRIndex
	return &Decoder{layout: bound, table: t, source: s, tally: to.Tally, evidence: to.Evidence, sink: to.Sink}, nil
}

// WithFile opens a file of any format for the time of use.
func WithFile(ctx context.Context, s input.File, to Target, use func(*Decoder) error) error {
	return withTable(ctx, s, to.Options, func(t table.Table, spec *mapping.Mapping) error {
		reader, err := newDecoder(t, spec, s, to)
		if err != nil {
			return err
		}
		return use(reader)
	})
}

var errLivePlaceholders = errors.New("placeholders need all of a JSON file's keys in advance; for live JSON use each, or name every slot")

// ForGrowingText reads CSV or JSON Lines that begin with head. After the text has ended, it can be read on.
func ForGrowingText(text *bufio.Reader, head []byte, s input.File, to Target) (reader *Decoder, err error) {
	growing := *to.Options
	growing.isGrowing = true
	err = withText(text, head, s, &growing, nil, func(t table.Table, spec *mapping.Mapping) error {
		if jsontable.IsJSON(head) && spec.HasPlaceholders() {
			return errLivePlaceholders
		}
		reader, err = newDecoder(t, spec, s, to)
		if err != nil {
			return err
		}
		reader.isLive = true
		return nil
	})
	return reader, err
}

// MessageDecoder reads JSON messages, one at a time.
type MessageDecoder struct {
	*Decoder
	message *jsontable.Document
	// plain is nil under a mapping of the user's, or an option that changes how rows are read.
	plain *plainReader
	// hasSeenFields means that the table has met each field that a report needs, and so will not warn of one.
	hasSeenFields bool
}

// ForMessages checks that the mapping suits messages.
func ForMessages(to Target) (*MessageDecoder, error) {
	spec := to.Options.mappingOr(mapping.OwnRecords)
	if spec.UE == nil {
		return nil, errors.New("messages are in no file, so their mapping needs ue")
	}
	if spec.HasPlaceholders() {
		return nil, errLivePlaceholders
	}
	if spec.Prefix != "" || spec.FillDown != nil {
		return nil, errors.New("prefix and fill_down are for files; each message must be JSON, and have all of its ids")
	}
	m := new(MessageDecoder)
	reader, err := newDecoder(jsontable.New(m.nextDocument, spec.Each, nil), spec, input.File{}, to)
	if err != nil {
		return nil, err
	}
	m.Decoder, reader.fromBus, reader.isLive = reader, true, true
	isAmended := spec.SameTime > 0 || len(spec.Missing) > 0 || !reader.slots[0].unit.IsDBm()
	if spec.IsOwn && !isAmended {
		m.plain = &plainReader{Decoder: reader}
	}
	return m, nil
}

func (m *MessageDecoder) nextDocument() (jsontable.Document, error) {
	message := m.message
	if message == nil {
		return jsontable.Document{}, io.EOF
	}
	m.message = nil
	return *message, nil
}

// Decode gives the sink all that one message holds.
func (m *MessageDecoder) Decode(data []byte, origin schemas.Origin) error {
	text := string(data)
	if m.hasSeenFields && m.plain.scan(text) {
		return cmp.Or(m.plain.pass(origin.Line), m.Flush())
	}
	m.message, m.sequence = &jsontable.Document{Text: text, Origin: origin}, origin.Sequence
	_, err := m.Next()
	m.hasSeenFields = m.hasSeenFields || m.plain != nil && m.Unseen(false) == nil
	return cmp.Or(err, m.Flush())
}

// Hold is that of the mapping which the input fits.
func (r *Decoder) Hold() time.Duration { return r.mapping.Hold }

// IsLongTable reports whether each row has one level, so that a report runs over several lines.
func (r *Decoder) IsLongTable() bool { return len(r.slots) == 1 && !r.mapping.IsNested() }

// Times is the parser of the time column, which knows whether the times so far had dates.
func (r *Decoder) Times() *timestamp.Parser { return r.clock }

// IsNoFeed reports whether the error shows a file of another kind, and not a damaged feed.
func IsNoFeed(err error) bool {
	_, isMismatch := errors.AsType[*Mismatch](err)
	_, isUnread := errors.AsType[UnreadForm](err)
	return isMismatch || isUnread || errors.Is(err, errNotNested) || errors.Is(err, ErrEmpty)
}

// HasOnlySettings reports whether all rows so far were settings, which need none of a report's fields.
func (r *Decoder) HasOnlySettings() bool { return r.hasSettingsRows && !r.hasOtherRows }
