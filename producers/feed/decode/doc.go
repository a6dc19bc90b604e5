// Package decode turns input of any format into fragments of reports, settings records and dead letters, which it
// gives to a Sink. It picks the table.Table for a file, and binds a mapping to that table's columns.
package decode
