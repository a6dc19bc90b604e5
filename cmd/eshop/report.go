package main

import (
	"context"

	"eshop/evaluation/closedloop"
	"eshop/evaluation/report"
	"eshop/internal/atomicfile"
)

// reportFile is an HTML report that may or may not be wanted. It is begun before the work, so that a bad path fails at once.
type reportFile struct{ *atomicfile.File }

func beginReport(path string) (reportFile, error) {
	if path == "" {
		return reportFile{}, nil
	}
	file, err := atomicfile.Create(path)
	return reportFile{file}, err
}

func (f reportFile) wanted() bool { return f.File != nil }

func (f reportFile) write(ctx context.Context, content report.Content) (err error) {
	if !f.wanted() {
		return nil
	}
	if content.Simulator != nil {
		if content.Timings, err = closedloop.Timings(ctx, content.Simulator); err != nil {
			return err
		}
	}
	if err := report.Write(f, content); err != nil {
		return err
	}
	return f.Commit()
}

func (f reportFile) close() {
	if f.wanted() {
		f.Abort()
	}
}
