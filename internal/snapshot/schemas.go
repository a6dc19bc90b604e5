package snapshot

import "eshop/schemas"

// These list the fields of the public types that stages keep.

func event(e *schemas.Event, c *Codec) {
	c.Bool(&e.A5)
	c.Float(&e.Threshold1)
	c.Float(&e.Threshold2)
	Int(c, &e.Quantity)
	c.Bool(&e.WithA3)
	c.Bool(&e.None)
}

// Labelling lists its fields.
func Labelling(l *schemas.Labelling, c *Codec) {
	Text(c, &l.Source)
	event(&l.Event, c)
	Int(c, &l.TimeToTrigger)
	c.Float(&l.OffsetDB)
	c.Float(&l.HysteresisDB)
	Int(c, &l.MaxGap)
}

// Handover lists its fields.
func Handover(h *schemas.Handover, c *Codec) {
	Int(c, &h.T0)
	Int(c, &h.A3)
	Text(c, &h.Target)
	event(&h.Event, c)
	c.Float(&h.OffsetDB)
	c.Float(&h.HysteresisDB)
}

// Criteria lists their fields.
func Criteria(criteria *schemas.Criteria, c *Codec) {
	c.Float(&criteria.OffsetDB)
	c.Float(&criteria.HysteresisDB)
	Int(c, &criteria.TimeToTrigger)
	event(&criteria.Event, c)
	List(c, &criteria.Pairs, func(p *schemas.Pair, c *Codec) {
		Text(c, &p.Neighbour)
		c.Float(&p.OffsetDB)
		Int(c, &p.TimeToTrigger)
		Optional(c, &p.Allowed, func(allowed *bool, c *Codec) { c.Bool(allowed) })
	})
	if c.Version >= 4 {
		c.Float(&criteria.EarlyConfidence)
	}
}

// Preparation lists its fields.
func Preparation(p *schemas.Preparation, c *Codec) {
	Text(c, &p.UE)
	Text(c, &p.Target)
	Int(c, &p.Begin)
	Int(c, &p.End)
	Text(c, &p.Outcome)
}

// Records stores them as the bus does.
func Records(c *Codec, records *[]schemas.Record) {
	var data []byte
	if !c.isReading && len(*records) > 0 {
		var err error
		data, err = schemas.MarshalBatch(&schemas.Batch{Labelling: schemas.PaperLabelling(schemas.FromA3), Records: *records})
		c.Fail(err)
	}
	c.Bytes(&data)
	if !c.isReading || len(data) == 0 {
		return
	}
	batch, err := schemas.UnmarshalBatch(data)
	c.Fail(err)
	if err == nil {
		*records = batch.Records
	}
}
