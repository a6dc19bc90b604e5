package schemas

import (
	"fmt"
	"time"
)

// Time is event time in microseconds since the Unix epoch. In JSON it is RFC 3339, in UTC.
type Time int64

// MaxTime is the start of the year 2200. Any two times up to it differ by a valid time.Duration.
const MaxTime Time = 7_258_118_400_000_000

// TimeOf truncates t to microseconds.
func TimeOf(t time.Time) Time { return Time(t.UnixMicro()) }

// Add returns t+d.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Microseconds()) }

// Sub returns t-u.
func (t Time) Sub(u Time) time.Duration { return time.Duration(t-u) * time.Microsecond }

// Validate checks that t lies in the supported years.
func (t Time) Validate() error {
	if t < 0 || t >= MaxTime {
		return fmt.Errorf("time %s is outside the years 1970 to 2199", t)
	}
	return nil
}

func (t Time) String() string { return time.UnixMicro(int64(t)).UTC().Format(time.RFC3339Nano) }

// MarshalText implements encoding.TextMarshaler.
func (t Time) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Time) UnmarshalText(text []byte) error {
	parsed, err := time.Parse(time.RFC3339Nano, string(text))
	if err == nil {
		*t = TimeOf(parsed)
	}
	return err
}
