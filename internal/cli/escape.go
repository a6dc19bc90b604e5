package cli

import (
	"fmt"
	"io"
	"strings"
	"unicode"
)

// escape spells out the characters that a terminal would obey, as a file's name or its data may hold any.
// It uses JSON's notation, so JSON stays valid and means the same. Line ends and tabs stay.
func escape(text string) string {
	var safe strings.Builder
	for _, r := range text {
		isControl := unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
		if isControl && r != '\n' && r != '\t' {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// Escaping returns a writer that escapes what a terminal would obey. Each write must hold whole characters.
func Escaping(to io.Writer) io.Writer { return escapingWriter{to} }

type escapingWriter struct{ to io.Writer }

func (w escapingWriter) Write(text []byte) (int, error) {
	if _, err := io.WriteString(w.to, escape(string(text))); err != nil {
		return 0, err
	}
	return len(text), nil
}
