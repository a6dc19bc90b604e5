// Package schemas defines what eshop's parts say to each other: the records of the report stream,
// the labelled row, the trigger, their encodings and limits, and the subjects they travel on.
//
// The files under proto/ and json/ state the same shapes for other languages. The package is pure
// and imports nothing else of eshop but a map.
package schemas

// Version is the format version of messages and of Parquet files.
const Version = 1
