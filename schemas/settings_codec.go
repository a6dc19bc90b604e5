package schemas

import (
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

// The tags of Settings in proto/report.proto. Each of the SettingNumbers has its own.
const (
	settingsCell, settingsNeighbour, settingsEvent = 1<<3 | delimited, 2<<3 | delimited, 3<<3 | delimited
	settingsQuantity, settingsAllowed              = 4<<3 | varint, 5<<3 | varint
	settingsUntilClose                             = 12<<3 | varint
	settingsGuardedModel, settingsFallback         = 13<<3 | delimited, 14<<3 | varint
)

func (n *SettingNumber) wireTag() uint64 { return n.tag<<3 | fixed32 }

// settings writes zeros too, as a value that is left out is inherited.
func (w *writer) settings(s *Settings) {
	start := w.open(recordSettings)
	w.text(settingsCell, s.Cell)
	w.text(settingsNeighbour, s.Neighbour)
	w.text(settingsEvent, string(s.Event))
	if s.Quantity != nil {
		w.data = append(w.data, byte(settingsQuantity), byte(*s.Quantity))
	}
	if s.Allowed != nil {
		w.data = append(w.data, byte(settingsAllowed), byte(protowire.EncodeBool(*s.Allowed)))
	}
	for _, number := range SettingNumbers {
		if value := *number.Field(s); value != nil {
			w.data = protowire.AppendFixed32(protowire.AppendVarint(w.data, number.wireTag()), math.Float32bits(*value))
		}
	}
	if s.UntilClose {
		w.data = append(w.data, byte(settingsUntilClose), 1)
	}
	w.text(settingsGuardedModel, s.GuardedModel)
	if s.Fallback {
		w.data = append(w.data, byte(settingsFallback), 1)
	}
	w.close(start)
}

func (d *Decoder) settings(data []byte) *Settings {
	s := new(Settings)
	f := field{rest: data}
	for d.next(&f) {
		switch f.tag {
		case settingsCell:
			s.Cell = d.arena.ID(f.bytes)
		case settingsNeighbour:
			s.Neighbour = d.arena.ID(f.bytes)
		case settingsEvent:
			s.Event = EventName(f.bytes)
		case settingsQuantity:
			s.Quantity = new(f.quantity())
		case settingsAllowed:
			s.Allowed = new(f.number != 0)
		case settingsUntilClose:
			s.UntilClose = f.number != 0
		case settingsGuardedModel:
			s.GuardedModel = string(f.bytes)
		case settingsFallback:
			s.Fallback = f.number != 0
		}
		for _, number := range SettingNumbers {
			if f.tag == number.wireTag() {
				*number.Field(s) = new(f.float())
			}
		}
	}
	return s
}
