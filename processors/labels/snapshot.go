package labels

import "eshop/internal/snapshot"

// fields is an episode's format in a snapshot.
func (e *Episode) fields(c *snapshot.Codec) {
	snapshot.Text(c, &e.UE)
	snapshot.Int(c, &e.Start)
	c.Bytes(&e.Waiting)
	snapshot.Int(c, &e.Newest)
	snapshot.Int(c, &e.Unsettled)
	snapshot.List(c, &e.Handovers, func(h *Handover, c *snapshot.Codec) {
		h.Fields(c)
		snapshot.Int(c, &h.After)
	})
	snapshot.List(c, &e.Criteria, func(change *Criteria, c *snapshot.Codec) {
		snapshot.Int(c, &change.From)
		snapshot.Optional(c, &change.Criteria, snapshot.Criteria)
	})
}

// Restore gives the rows and handovers of a version 1 snapshot the settings of their UE's labelling, as they lack any.
func (l *Labeller) Restore(data []byte) error {
	err := l.Table.Restore(data)
	if err != nil || !snapshot.IsGob(data) {
		return err
	}
	for _, ue := range l.Live {
		if ue.State == nil {
			continue
		}
		criteria := ue.Labelling.Criteria()
		ue.State.noteCriteria(ue.State.Start, &criteria)
		for i := range ue.State.Handovers {
			handover := &ue.State.Handovers[i]
			handover.OffsetDB, handover.HysteresisDB = criteria.OffsetDB, criteria.HysteresisDB
		}
	}
	return nil
}
