package reject

import (
	"errors"
	"fmt"
)

// fault is why one row is set aside. Its reason is one of a few, to count by.
type fault struct{ reason, detail string }

func (f *fault) Error() string { return f.detail }

// Errorf makes the error of one row. The reason is one of a few, to count by.
func Errorf(reason, format string, values ...any) error {
	return &fault{reason, fmt.Sprintf(format, values...)}
}

// ReasonOf is what a dead letter for that error is counted under.
func ReasonOf(err error) string {
	if f, ok := errors.AsType[*fault](err); ok {
		return f.reason
	}
	return "bad value"
}

// ambiguity stops the reading: any guess could be wrong for every row.
type ambiguity struct{ error }

func (a ambiguity) Unwrap() error { return a.error }

// Ambiguous marks a fault as one that stops the reading of a file.
func Ambiguous(fault error) error { return ambiguity{fault} }

// IsAmbiguous reports whether the error has been marked so.
func IsAmbiguous(err error) bool {
	_, isMarked := errors.AsType[ambiguity](err)
	return isMarked
}
