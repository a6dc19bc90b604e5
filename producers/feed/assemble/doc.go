// Package assemble makes a UE's records at one time from fragments, which may come from any rows of any files.
// It counts repeats and conflicts, and holds levels over for feeds that log each cell at times of its own.
package assemble
