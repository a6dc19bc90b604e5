package table

import (
	"fmt"
	"slices"
)

// Column is one column's values for the rows in hand.
type Column[T any] struct {
	Decoder[T]
	Index  int
	Name   string
	Values []T
	// IsUniform is set by a table which knows that all the rows in hand have the same value.
	IsUniform bool
	// faults holds the error of each row that has one. Such a row's value is null.
	faults    map[int]error
	isDormant bool
	// nulls is how many nulls FillNulls has written.
	nulls int
}

// Binding is a column of any type, as a table sees it.
type Binding interface {
	Position() int
	Clear()
	FillNulls(rows int)
	Activate(rows int)
	AppendText(field string)
	AppendTexts(fields []string)
	Repeat(count int)
}

// Position is the column's place in its table.
func (c *Column[T]) Position() int { return c.Index }

// Clear drops the rows in hand.
func (c *Column[T]) Clear() { c.Values, c.faults, c.IsUniform = c.Values[:0], nil, false }

// FillNulls gives that many nulls to a column that has never had a value. It writes each of them only once.
func (c *Column[T]) FillNulls(rows int) {
	c.Values, c.isDormant = c.Values[:min(rows, c.nulls)], true
	for ; c.nulls < rows; c.nulls++ {
		c.Values = append(c.Values, c.Null)
	}
}

// Activate makes such a column ready for its first value, after that many rows without one.
func (c *Column[T]) Activate(rows int) {
	c.FillNulls(rows)
	c.isDormant = false
}

// IsDormant reports whether the column is known to hold nothing but nulls.
func (c *Column[T]) IsDormant() bool { return c.isDormant }

// AppendText appends a value, or a fault if the text is none.
func (c *Column[T]) AppendText(field string) {
	value, err := c.FromText(field)
	if err != nil {
		value = c.fail(err)
	}
	c.Values = append(c.Values, value)
}

// AppendTexts is AppendText for many rows. Most of a long table's columns come in runs, which it converts once.
func (c *Column[T]) AppendTexts(fields []string) {
	for first := 0; first < len(fields); {
		end := first + 1
		for end < len(fields) && fields[end] == fields[first] {
			end++
		}
		c.AppendText(fields[first])
		if end > first+1 {
			c.Repeat(end - first - 1)
		}
		first = end
	}
}

// Append appends the value, or the fault if there is one.
func (c *Column[T]) Append(value T, fault error) {
	if fault != nil {
		value = c.fail(fault)
	}
	c.Values = append(c.Values, value)
}

// fail records a fault for the next row, and returns that row's value.
func (c *Column[T]) fail(fault error) T {
	c.SetFault(len(c.Values), c.Annotate(fault))
	return c.Null
}

// Repeat appends the last row's value, or its fault, that many times.
func (c *Column[T]) Repeat(count int) {
	last := len(c.Values) - 1
	value, fault := c.Values[last], c.Fault(last)
	c.Values = slices.Grow(c.Values, count)[:last+1+count]
	added := c.Values[last+1:]
	for i := range added {
		added[i] = value
	}
	for i := 0; fault != nil && i < count; i++ {
		c.SetFault(last+1+i, fault)
	}
}

// AppendFault appends a row whose value could not be read.
func (c *Column[T]) AppendFault(err error) {
	c.SetFault(len(c.Values), err)
	c.Values = append(c.Values, c.Null)
}

// SetFault records why a row's value could not be read.
func (c *Column[T]) SetFault(row int, err error) {
	if c.faults == nil {
		c.faults = map[int]error{}
	}
	c.faults[row] = err
}

// IsSound reports whether no row in hand has a fault. That holds for a column that the file lacks.
func (c *Column[T]) IsSound() bool { return c == nil || c.faults == nil }

// Fault is why a row's value could not be read, or nil.
func (c *Column[T]) Fault(row int) error {
	if c.IsSound() {
		return nil
	}
	return c.faults[row]
}

// Annotate puts the column's name before an error.
func (c *Column[T]) Annotate(err error) error {
	if err != nil {
		return fmt.Errorf("column %q: %w", c.Name, err)
	}
	return nil
}

// At returns a row's value; in a column that the file lacks, the zero value.
func (c *Column[T]) At(row int) (value T) {
	if c != nil {
		value = c.Values[row]
	}
	return value
}

// Number is one of a UE's own numbers.
type Number struct {
	Name  string
	Value float64
}
