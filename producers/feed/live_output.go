package feed

import "eshop/schemas"

// liveOutput gathers released records into few batches. Each batch has one labelling, and each UE's records stay in order.
type liveOutput struct {
	batches []*schemas.Batch
	// open holds the number of the last batch of each labelling, while it may take further records.
	open map[schemas.Labelling]int
	// taken counts the batches that have been handed on, so that no number is used twice.
	taken int
}

// add puts a record into a batch that comes no earlier than the one numbered last, and returns that batch's number.
func (o *liveOutput) add(record *schemas.Record, labelling schemas.Labelling, last int) (number int) {
	number, isOpen := o.open[labelling]
	if !isOpen || number < last {
		if o.open == nil {
			o.open = map[schemas.Labelling]int{}
		}
		number = o.taken + len(o.batches)
		o.open[labelling] = number
		o.batches = append(o.batches, &schemas.Batch{Labelling: labelling})
	}
	batch := o.batches[number-o.taken]
	batch.Records = append(batch.Records, *record)
	return number
}

// addAlone puts a record after all that have been added, and before all that will be.
func (o *liveOutput) addAlone(record *schemas.Record, labelling schemas.Labelling) {
	o.batches = append(o.batches, &schemas.Batch{Labelling: labelling, Records: []schemas.Record{*record}})
	clear(o.open)
}

func (o *liveOutput) take() []*schemas.Batch {
	batches := o.batches
	o.batches = nil
	o.taken += len(batches)
	clear(o.open)
	return batches
}
