package main

import (
	"fmt"

	"eshop/processors/dataset"
)

// labelledRows returns the files after --in if they are labelled rows, and none if they are raw reports.
func labelledRows(patterns []string) ([]string, error) {
	paths, err := feedFiles(patterns)
	if err != nil {
		return nil, err
	}
	var rows, others []string
	for _, path := range paths {
		if dataset.HoldsRows(path) {
			rows = append(rows, path)
		} else {
			others = append(others, path)
		}
	}
	if len(rows) > 0 && len(others) > 0 {
		return nil, fmt.Errorf("%q holds labelled rows, and %q does not; give --in one kind or the other", rows[0], others[0])
	}
	return rows, nil
}
