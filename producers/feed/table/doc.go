// Package table is what every input format has in common: the Table interface, typed columns, and the spellings
// of names and values.
package table
