package decode

import (
	"eshop/internal/snapshot"
	"eshop/producers/feed/assemble"
	"eshop/producers/feed/jsontable"
	"eshop/producers/feed/reject"
	"eshop/producers/feed/sanity"
	"eshop/schemas"
)

// ParsedFormat changes with what Parse writes, a fragment's statements included. Two programs must agree on it.
const ParsedFormat = 2

// MessageParser does a MessageDecoder's work on some of its messages, in another process.
//
// A decoder learns from what it reads, and must learn the same as if it had read everything. So the parser leaves it every message
// from which the parser itself has learnt something. The first message to show a thing is new to any parser, and so is among those.
type MessageParser struct {
	options *Options
	decoder *MessageDecoder
	// ids knows which odd forms of a UE's id the parser has met. The decoder must meet each too, and is given only hashes.
	ids      sanity.Checker
	tally    reject.Tally
	evidence Evidence
	parsed   parsedMessage
	// isPlain holds while the message in hand has given nothing that a parsedMessage has no place for.
	isPlain bool
}

// parsedMessage is all that a plain message does to a decoder's sink and its counts.
type parsedMessage struct {
	parts  []parsedPart
	counts [counters]int
	// statements is the memory of the parts' statements.
	statements []byte
}

// parsedPart is a fragment, or else the one settings record that a mapping has read from a row. With a key, its id is hashed.
type parsedPart struct {
	ue         string
	time       schemas.Time
	rows       int
	isReport   bool
	event      schemas.Kind
	statements []byte
	settings   []schemas.Record
}

func (m *parsedMessage) fields(c *snapshot.Codec) {
	for i := range m.counts {
		snapshot.Int(c, &m.counts[i])
	}
	snapshot.List(c, &m.parts, func(p *parsedPart, c *snapshot.Codec) {
		snapshot.Text(c, &p.ue)
		snapshot.Int(c, &p.time)
		snapshot.Int(c, &p.rows)
		c.Bool(&p.isReport)
		snapshot.Text(c, &p.event)
		c.Bytes(&p.statements)
		snapshot.Records(c, &p.settings)
	})
}

const counters = 6

// counters are those that a plain message can add to.
func (m *MessageDecoder) counters() [counters]*int {
	return [...]*int{&m.tally.Rows, &m.tally.Filtered, &m.tally.Unnamed, &m.tally.BadValues, &m.evidence.UnknownASUs, &m.evidence.BadNeighbours}
}

// knowledge changes whenever a decoder learns something of its feed.
type knowledge struct {
	fields, events, stated                                     int
	hasServing, hasLevels, servingHeard, hasFlagged            bool
	isFiltered, hasSomeServing, hasUnflagged, hasOtherRowKinds bool
}

func (m *MessageDecoder) knowledge() knowledge {
	e := m.evidence
	return knowledge{
		m.table.(*jsontable.Table).SeenFields(), len(e.Events), len(e.First),
		e.HasServing, e.HasLevels, e.servingHeard, e.hasFlagged,
		e.isFiltered, e.someServing != "", e.unflagged != "", m.hasOtherRows,
	}
}

// NewMessageParser takes the options of the decoder that it works for.
func NewMessageParser(options *Options) (_ *MessageParser, err error) {
	p := &MessageParser{options: options}
	p.tally.Warn = func(string) { p.isPlain = false }
	p.decoder, err = ForMessages(Target{Options: options, Tally: &p.tally, Evidence: &p.evidence, Sink: parserSink{p}})
	return p, err
}

// Parse returns what DecodeParsed takes, and the number of reports in that. It returns nil if the decoder must read the message itself.
func (p *MessageParser) Parse(data []byte, origin schemas.Origin) (parsed []byte, reports int) {
	if p.decoder.JoinsTimes() {
		return nil, 0 // Each time then depends on its UE's last.
	}
	p.isPlain = true
	p.parsed = parsedMessage{parts: p.parsed.parts[:0], statements: p.parsed.statements[:0]}
	known := p.decoder.knowledge()
	err := p.decoder.Decode(data, origin)
	for i, counter := range p.decoder.counters() {
		p.parsed.counts[i], *counter = *counter, 0
	}
	neededEarlier := p.decoder.clock.NeededEarlierTimes()
	if err != nil || !p.isPlain || neededEarlier || known != p.decoder.knowledge() {
		return nil, 0
	}
	const perPart = 64
	parsed, err = snapshot.Write(len(p.parsed.statements)+perPart*len(p.parsed.parts), p.parsed.fields)
	if err != nil {
		return nil, 0
	}
	return parsed, p.parsed.reports()
}

func (m *parsedMessage) reports() (count int) {
	for i := range m.parts {
		if m.parts[i].isReport {
			count++
		}
	}
	return count
}

// parserSink keeps a sink's methods out of a MessageParser's own.
type parserSink struct{ parser *MessageParser }

func (s parserSink) Fragment(f *assemble.Fragment) error {
	p, m := s.parser, &s.parser.parsed
	if p.options.Key != nil && p.ids.ObserveID(f.UE) {
		p.isPlain = false
	}
	start := len(m.statements)
	m.statements = append(m.statements, f.Statements...)
	m.parts = append(m.parts, parsedPart{ue: p.options.IDOf(f), time: f.Time, rows: f.Rows, isReport: f.IsReport, event: f.Profile.Event(), statements: m.statements[start:]})
	return nil
}

func (s parserSink) Settings(record schemas.Record, isRepeated bool) error {
	p := s.parser
	p.isPlain = p.isPlain && isRepeated
	p.parsed.parts = append(p.parsed.parts, parsedPart{settings: []schemas.Record{p.options.WithHashedUE(record)}})
	return nil
}

func (s parserSink) Reject(schemas.Reject) error {
	s.parser.isPlain = false
	return nil
}

// DecodeParsed is Decode for what a MessageParser has made of a message. It returns the number of reports that the parser did.
func (m *MessageDecoder) DecodeParsed(data []byte) (reports int, err error) {
	var parsed parsedMessage
	if err := snapshot.Read(data, parsed.fields); err != nil {
		return 0, err
	}
	for i, counter := range m.counters() {
		*counter += parsed.counts[i]
	}
	for i := range parsed.parts {
		if err := m.passParsed(&parsed.parts[i]); err != nil {
			return 0, err
		}
	}
	return parsed.reports(), nil
}

func (m *MessageDecoder) passParsed(part *parsedPart) error {
	if part.settings != nil {
		return m.sink.Settings(part.settings[0], true)
	}
	// A later time may be placed by this one.
	if _, err := m.clock.FromStored(part.time, true); err != nil {
		return err
	}
	m.fragment = assemble.Fragment{UE: part.ue, IsHashed: m.hidesIDs, Time: part.time, Rows: part.rows, Statements: part.statements}
	m.fragment.Profile.Observe(part.event, "")
	return m.Flush()
}
