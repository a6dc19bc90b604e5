package pipeline

import (
	"context"

	"eshop/evaluation/closedloop"
	"eshop/evaluation/report"
	"eshop/internal/storage"
)

// ReportFile is an HTML report that may or may not be wanted. It is begun before the work, so that a bad path fails at once.
type ReportFile struct{ file *storage.File }

// BeginReport takes an empty path for none.
func BeginReport(path string) (ReportFile, error) {
	if path == "" {
		return ReportFile{}, nil
	}
	file, err := storage.Create(path)
	return ReportFile{file}, err
}

// IsWanted is false if it has no path.
func (f ReportFile) IsWanted() bool { return f.file != nil }

// Write does nothing if no report is wanted.
func (f ReportFile) Write(ctx context.Context, content report.Content) (err error) {
	if !f.IsWanted() {
		return nil
	}
	if content.Simulator != nil {
		content.Timings, err = closedloop.Timings(ctx, content.Simulator)
		if err != nil {
			return err
		}
	}
	if err := report.Write(f.file, content); err != nil {
		return err
	}
	return f.file.Commit()
}

// Close removes a report that has not been written.
func (f ReportFile) Close() {
	if f.IsWanted() {
		f.file.Abort()
	}
}
