package dataset

import (
	"maps"
	"slices"

	"eshop/internal/parquetfile"
)

// contextEncoder returns what adds a report's serving carrier and numbers. It must run before the guide gets its entry.
func contextEncoder(to *parquetfile.Writer, guide *parquetfile.Column) func(servingCarrier string, numbers map[string]float64) {
	group := to.Sparse(guide)
	carrier, keys, values := group.Column("serving_carrier"), group.Column("numbers.key"), group.Column("numbers.value")
	var names []string
	return func(servingCarrier string, numbers map[string]float64) {
		if !group.Needs(servingCarrier != "" || len(numbers) > 0) {
			return
		}
		carrier.Text(0, servingCarrier)
		if len(numbers) == 0 {
			keys.Absent()
			values.Absent()
			return
		}
		// The names are sorted, so that the same rows always give the same bytes.
		names = slices.AppendSeq(names[:0], maps.Keys(numbers))
		slices.Sort(names)
		for i, name := range names {
			repetition := byte(min(i, 1))
			keys.Text(repetition, name)
			values.Double(repetition, numbers[name])
		}
	}
}

func contextDecoder(from *leaves) func() (servingCarrier string, numbers map[string]float64) {
	carrier, keys, values := from.texts("serving_carrier"), from.texts("numbers.key"), from.doubles("numbers.value")
	if carrier.isEmpty() && keys.isEmpty() {
		return func() (string, map[string]float64) { return "", nil }
	}
	return func() (servingCarrier string, numbers map[string]float64) {
		for more := true; more; more = keys.goesOn(1) {
			name, exists := keys.next()
			value := values.value()
			if !exists {
				continue
			}
			if numbers == nil {
				numbers = map[string]float64{}
			}
			numbers[name] = value
		}
		return carrier.value(), numbers
	}
}
