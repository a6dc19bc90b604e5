package skew_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/producers/skew"
	"eshop/schemas"
)

const second, hour = 1000, 3600_000

// phone sends its times, in ms, through a filter.
type phone struct {
	filter          skew.Filter[int]
	trusted         skew.Stamp
	passed, refused []int
}

func newPhone() *phone {
	p := new(phone)
	p.filter.Pass = func(ms int) { p.passed = append(p.passed, ms) }
	p.filter.Refuse = func(ms int, _ string) { p.refused = append(p.refused, ms) }
	return p
}

func (p *phone) send(now, ms int) {
	p.filter.Expire(fixture.At(now))
	p.filter.Add("u", &p.trusted, ms, skew.Stamp{Time: fixture.At(ms), Arrived: fixture.At(now)})
}

func TestARunOfWrongTimesIsRefusedWhenTheClockComesBack(t *testing.T) {
	p := newPhone()
	for now := range 25 {
		if now > 0 && now <= 20 {
			p.send(now*second, now*second+hour)
		} else {
			p.send(now*second, now*second)
		}
	}
	require.Equal(t, []int{0, 21_000, 22_000, 23_000, 24_000}, p.passed)
	require.Len(t, p.refused, 20)
}

func TestAWrongFirstOrLastTimeIsRefused(t *testing.T) {
	p := newPhone()
	p.send(0, hour)
	p.send(40, 40)
	p.send(80, 2*hour)
	p.send(60*second, 60*second)
	require.Equal(t, []int{40, 60 * second}, p.passed)
	require.Equal(t, []int{hour, 2 * hour}, p.refused)
}

func TestASilenceThatTheClockSharesDelaysNothing(t *testing.T) {
	p := newPhone()
	p.send(0, 0)
	p.send(hour, hour)
	require.Equal(t, []int{0, hour}, p.passed)
}

// A recorded feed may have any gaps, and a live one may be in another time zone or have its clock set forward.
func TestTimesThatNeverComeBackAreNeverRefused(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		p := newPhone()
		var sent []int
		now, ms := 1000*hour, rapid.SampledFrom([]int{0, 1000 * hour, 1002 * hour}).Draw(t, "start")
		for _, gap := range rapid.SliceOfN(rapid.IntRange(0, hour), 1, 5).Draw(t, "gaps") {
			ms += gap
			for range rapid.IntRange(30, 900).Draw(t, "reports") {
				now, ms = now+40, ms+40
				p.send(now, ms)
				sent = append(sent, ms)
			}
		}
		p.filter.Expire(schemas.MaxTime)
		require.Equal(t, sent, p.passed)
	})
}

func TestRecordsAreHeldOnlyIfTheyJumpIntoTheFuture(t *testing.T) {
	records, now := skew.NewRecords("test"), fixture.At(0).Add(10*time.Hour)
	past := []schemas.Record{fixture.Report("u", 0, "a", -80), fixture.Report("u", hour, "a", -80)}
	future, end := fixture.Report("u", 11*hour, "a", -80), fixture.Event(schemas.KindClose, "u", 11*hour, "")
	records.Add(fixture.Batch(schemas.FromA3, append(past, future)...), now)
	passed, letters := records.Take()
	require.Equal(t, []*schemas.Batch{fixture.Batch(schemas.FromA3, past...)}, passed)
	require.Empty(t, letters)

	records.Add(fixture.Batch(schemas.FromA3, end), now)
	passed, letters = records.Take()
	require.Equal(t, []*schemas.Batch{fixture.Batch(schemas.FromA3, end)}, passed)
	require.Len(t, letters, 1)
	require.Equal(t, &future, letters[0].Report)
}

func TestAWrongTimeIsRefusedInAFeedWhoseClockIsAhead(t *testing.T) {
	p := newPhone()
	var right []int
	for now := 0; now < 60*second; now += 5 * second {
		if now == 45*second {
			p.send(now, 24*hour)
			continue
		}
		p.send(now, now+2*hour)
		right = append(right, now+2*hour)
	}
	require.Equal(t, right, p.passed)
	require.Equal(t, []int{24 * hour}, p.refused)
}

func TestANewUEWhoseClockIsWrongAtFirstIsNotBlinded(t *testing.T) {
	p := newPhone()
	p.filter.Add("other", new(skew.Stamp), 0, skew.Stamp{Time: fixture.At(0), Arrived: fixture.At(0)})
	for now := 1; now <= 5; now++ {
		p.send(now*second, now*second+hour)
	}
	p.send(6*second, 6*second)
	require.Equal(t, []int{0, 6 * second}, p.passed)
	require.Len(t, p.refused, 5)
}
