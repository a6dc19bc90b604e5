package feed

import (
	"cmp"
	"fmt"
	"time"

	"eshop/producers/feed/assemble"
	"eshop/producers/feed/decode"
	"eshop/schemas"
)

// target tells a decoder to give its results to the Live.
func (l *Live) target() decode.Target {
	return decode.Target{Options: &l.options, Tally: l.tally, Evidence: &l.evidence, Sink: liveSink{l}}
}

func (l *Live) use(reader *decode.Decoder) {
	l.reader, l.hold = reader, cmp.Or(l.options.Hold, reader.Hold())
	l.needsLastReports = l.hold > 0 || reader.JoinsTimes()
}

// liveSink keeps a sink's methods out of a Live's own.
type liveSink struct{ live *Live }

func (s liveSink) Fragment(p *assemble.Fragment) error { return s.live.take(p) }

func (s liveSink) Settings(record schemas.Record, isRepeated bool) error {
	s.live.takeSettings(record, isRepeated)
	return nil
}

func (s liveSink) Reject(letter schemas.Reject) error { return s.live.keep(letter) }

// ExpectMessages must come before Message. It checks that the mapping suits them.
func (l *Live) ExpectMessages() (err error) {
	l.messages, err = decode.ForMessages(l.target())
	if err == nil {
		l.use(l.messages.Decoder)
	}
	return err
}

// Message takes one JSON object, or a list of them.
func (l *Live) Message(data []byte, origin schemas.Origin, now time.Time) error {
	l.now, l.origin, l.isParsed = now, origin, false
	return l.messages.Decode(data, origin)
}

// ParsedMessage is Message for what a Parser has made of one. It returns the number of reports that the parser did.
func (l *Live) ParsedMessage(parsed []byte, origin schemas.Origin, now time.Time) (reports int, err error) {
	l.now, l.origin, l.isParsed = now, origin, true
	return l.messages.DecodeParsed(parsed)
}

// Parser does the part of Message that needs no other message, so that several processes can share that.
type Parser = decode.MessageParser

// ParsedFormat is the version of what a Parser writes.
const ParsedFormat = decode.ParsedFormat

// NewParser takes the options of the Live that it works for.
func NewParser(options Options) (*Parser, error) { return decode.NewMessageParser(&options) }

// checkMapping warns of the mistakes that would stop a whole file. It stops nothing, as what is lacking may yet come.
func (l *Live) checkMapping(now time.Time, isLast bool) {
	const enough = 5 * time.Second
	if l.isMappingChecked || l.reader == nil || l.tally.Rows == 0 || l.reader.HasOnlySettings() {
		return
	} else if l.begun.IsZero() {
		l.begun = now
	}
	l.isMappingChecked = isLast || now.Sub(l.begun) >= enough
	if !l.isMappingChecked {
		return
	}
	if lacking := l.reader.Unseen(false); lacking != nil {
		l.tally.AddWarnings(fmt.Sprintf("nothing so far has had %q; check the spelling, here or in --mapping", lacking))
	}
	if err := l.evidence.CheckServing(); err != nil {
		l.tally.AddWarnings("so far, " + err.Error())
	}
	l.tally.AddWarnings(l.reader.Warnings()...)
	l.tally.AddWarnings(l.match.warnings("so far, ")...)
}
