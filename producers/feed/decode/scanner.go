package decode

import (
	"strconv"
	"strings"
)

// scanner reads JSON as programs usually write it, and gives up on all else: an escape, a null, a fault. After that, it finds nothing.
type scanner struct {
	rest      string
	hasFailed bool
}

// require gives up unless the condition holds.
func (s *scanner) require(condition bool) {
	if !condition {
		s.rest, s.hasFailed = "", true
	}
}

// peek returns the next character that is no space, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.rest != ""; s.rest = s.rest[1:] {
		next := s.rest[0]
		if next > ' ' || next != ' ' && next != '\n' && next != '\r' && next != '\t' {
			return next
		}
	}
	return 0
}

// skip passes the next character if it is that one.
func (s *scanner) skip(wanted byte) bool {
	if s.peek() != wanted {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

// open begins an object or a list. It must not be empty.
func (s *scanner) open(bracket byte) bool {
	s.require(s.skip(bracket))
	return !s.hasFailed
}

// more follows an entry, and reports whether another comes before that bracket.
func (s *scanner) more(bracket byte) bool {
	if s.skip(',') {
		return true
	}
	s.require(s.skip(bracket))
	return false
}

func (s *scanner) key() string {
	key := s.text()
	s.require(s.skip(':'))
	return key
}

func (s *scanner) text() string {
	s.require(s.skip('"'))
	rest := s.rest
	for i := 0; i < len(rest) && rest[i] != '\\'; i++ {
		if rest[i] == '"' {
			s.rest = rest[i+1:]
			return rest[:i]
		}
	}
	s.require(false)
	return ""
}

// scalar returns a text, or a number as a table spells it.
func (s *scanner) scalar() string {
	if s.peek() == '"' {
		return s.text()
	}
	before := s.rest
	s.number()
	return strings.TrimSuffix(before[:len(before)-len(s.rest)], ".0")
}

func (s *scanner) number() float64 {
	rest, end, sign := s.rest, 0, 1.0
	if rest != "" && rest[0] <= ' ' {
		s.peek()
		rest = s.rest
	}
	if rest != "" && rest[0] == '-' {
		end, sign = 1, -1
	}
	// Most numbers are whole and short, and ParseFloat would take several times as long.
	const short = 9
	first, whole := end, 0
	for ; end < len(rest) && rest[end]-'0' <= 9; end++ {
		whole = 10*whole + int(rest[end]-'0')
	}
	hasDigits := end > first
	if hasDigits && end-first <= short && end < len(rest) && !isInNumber(rest[end]) {
		s.rest = rest[end:]
		return sign * float64(whole)
	}
	for end < len(rest) && isInNumber(rest[end]) {
		end++
	}
	value, err := strconv.ParseFloat(rest[:end], 64)
	s.rest = rest[end:]
	s.require(hasDigits && err == nil)
	return value
}

func isInNumber(c byte) bool { return c-'0' <= 9 || c == '.' || c|0x20 == 'e' || c == '-' || c == '+' }
