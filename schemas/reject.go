package schemas

import (
	"encoding/json"
	"fmt"
)

// Origin is where some input came from: a line of a file, or a message of a stream.
type Origin struct {
	File string `json:"file,omitempty"`
	// Line is the row's number if the file is Parquet.
	Line     int    `json:"line,omitempty"`
	Subject  string `json:"subject,omitempty"`
	Sequence uint64 `json:"sequence,omitempty"`
}

func (o Origin) String() string {
	switch {
	case o.Sequence > 0 && o.Subject != "":
		return fmt.Sprintf("message %d on %s", o.Sequence, o.Subject)
	case o.Sequence > 0:
		return fmt.Sprint("message ", o.Sequence)
	case o.Subject != "":
		return "a message on " + o.Subject
	case o.File != "":
		return fmt.Sprintf("%s: line %d", o.File, o.Line)
	}
	return fmt.Sprint("line ", o.Line)
}

// Reject is a dead letter: input that was set aside, and why. Without Record or Text it cannot be
// sent again, and the input is still at its origin.
type Reject struct {
	Version   int    `json:"version"`
	Stage     string `json:"stage"`
	Partition int    `json:"partition"`
	Origin
	Reason string `json:"reason"`
	Detail string `json:"detail,omitempty"`
	// Record is the JSON as it came, or a table's row as an object. Text is input that is neither.
	Record json.RawMessage `json:"record,omitempty"`
	Text   string          `json:"text,omitempty"`
	// Name is the UE's id where a mapping has no column for it.
	Name string `json:"name,omitempty"`
	// Report is what was made of the input, if that was read well but had no place in its UE's time.
	Report *Record `json:"report,omitempty"`
	// Sealed is the whole letter, encrypted, where subscriber ids are hashed. Little else is then set.
	Sealed []byte `json:"sealed,omitempty"`
}

// WithoutInput is for a letter that is too large to be a message.
func (r Reject) WithoutInput() Reject {
	r.Record, r.Text, r.Report, r.Sealed = nil, "", nil, nil
	r.Detail = fmt.Sprintf("%.800s (too large to repeat here)", r.Detail)
	return r
}
