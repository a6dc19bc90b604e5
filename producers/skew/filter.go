// Package skew keeps a wrong timestamp from blinding its UE. Every stage drops records that are older than their
// UE's last, so one report that is dated tomorrow would make all of today's reports late.
//
// A record whose time jumps ahead is therefore held until the UE's next records show whether its clock has
// really moved. The package is pure, and imports only schemas.
package skew

import (
	"fmt"
	"slices"
	"time"

	"eshop/schemas"
)

const (
	// tolerance is how far a UE's time may outrun the arrival clock, from one record to the next, without being a jump.
	tolerance = 5 * time.Second
	// confirmingTimes is how many different times must follow one another after a jump. A report and its event are two.
	confirmingTimes = 3
	// gapWait is the longest that a jump is held if it may be a plain gap in a recorded feed.
	gapWait = 2 * time.Second
	// futureWait is how long a jump into the future must last. The first UEs of a feed need only firstSpan of reports.
	futureWait = 30 * time.Second
	firstSpan  = time.Second
	// aheadTolerance is the largest gap that is trusted in a feed whose clock is already ahead of the receiver's.
	aheadTolerance = time.Minute
)

// Stamp is a record's own time, and the time at which it arrived. The zero Stamp is that of a UE with no history.
type Stamp struct {
	Time, Arrived schemas.Time
}

// ahead is how far the sender's clock is ahead of the receiver's.
func (s Stamp) ahead() time.Duration { return s.Time.Sub(s.Arrived) }

// Filter passes each UE's items on in order, apart from those with a wrong time.
type Filter[T any] struct {
	// Pass and Refuse are called with each item, one or the other.
	Pass   func(item T)
	Refuse func(item T, reason string)
	// FutureOnly trusts the feed's first item, and every jump that ends in the past. It suits a caller that cannot call Expire on time.
	FutureOnly bool

	// feedAhead is the furthest ahead that a trusted item has been. A new UE is judged against it.
	feedAhead time.Duration
	hasBegun  bool
	jumps     map[string]*jump[T]
}

// jump holds a UE's items from the one whose time jumped.
type jump[T any] struct {
	items       []T
	first, last Stamp
	times       int
	trusted     *Stamp
	// isFuture means that the time has gone past the present, or far beyond the rest of a feed that is ahead.
	isFuture bool
	// isFirst means that no item had been trusted yet, so there was nothing to compare the time with.
	isFirst bool
}

func (j *jump[T]) lasts(span time.Duration) bool {
	return j.times >= confirmingTimes && j.last.Time.Sub(j.first.Time) >= span
}

func (j *jump[T]) isConfirmed() bool {
	switch {
	case !j.isFuture:
		return j.lasts(0)
	case j.isFirst:
		return j.lasts(firstSpan)
	}
	return j.lasts(futureWait)
}

// Add takes a UE's next item. The caller keeps the UE's last trusted Stamp, which Add updates.
func (f *Filter[T]) Add(ue string, trusted *Stamp, item T, stamp Stamp) {
	open := f.jumps[ue]
	switch {
	case open == nil:
	case stamp.Time < open.first.Time.Add(-tolerance):
		f.refuse(ue, "the UE's next report went on from the time before it")
	case open.isConfirmed():
		// The item is judged anew below, as it may be a further jump.
		f.confirm(ue)
	default:
		open.items = append(open.items, item)
		if stamp.Time > open.last.Time {
			open.last = stamp
			open.times++
		}
		return
	}
	isJump, isFuture := f.judge(*trusted, stamp)
	if !isJump {
		f.trust(trusted, stamp)
		f.Pass(item)
		return
	}
	if f.jumps == nil {
		f.jumps = map[string]*jump[T]{}
	}
	f.jumps[ue] = &jump[T]{items: []T{item}, first: stamp, last: stamp, times: 1, trusted: trusted, isFuture: isFuture, isFirst: !f.hasBegun}
}

func (f *Filter[T]) judge(trusted, stamp Stamp) (isJump, isFuture bool) {
	usual := f.feedAhead
	if trusted != (Stamp{}) {
		usual = trusted.ahead()
		if stamp.Time.Sub(trusted.Time) <= tolerance {
			return false, false
		}
	}
	isJump = stamp.ahead() > usual+tolerance
	isFuture = isJump && stamp.ahead() > tolerance
	if usual > tolerance {
		isFuture = stamp.ahead() > usual+aheadTolerance
	}
	if f.FutureOnly {
		return isFuture && f.hasBegun, isFuture
	}
	return isJump, isFuture
}

func (f *Filter[T]) trust(trusted *Stamp, stamp Stamp) {
	if stamp.Time >= trusted.Time {
		*trusted = stamp
	}
	if !f.hasBegun || stamp.ahead() > f.feedAhead {
		f.feedAhead = stamp.ahead()
	}
	f.hasBegun = true
}

func (f *Filter[T]) confirm(ue string) {
	open := f.jumps[ue]
	delete(f.jumps, ue)
	f.trust(open.trusted, open.last)
	for _, item := range open.items {
		f.Pass(item)
	}
}

func (f *Filter[T]) refuse(ue, cause string) {
	open := f.jumps[ue]
	delete(f.jumps, ue)
	for _, item := range open.items {
		f.Refuse(item, fmt.Sprintf("its UE's time jumped ahead to %s, and %s", open.first.Time, cause))
	}
}

// Settle decides on a UE's held items with what is known now, as no more will come in time.
func (f *Filter[T]) Settle(ue string) {
	open := f.jumps[ue]
	switch {
	case open == nil:
	case open.isFuture && !open.lasts(firstSpan):
		f.refuse(ue, "no further reports bore out that time, which is in the future")
	default:
		f.confirm(ue)
	}
}

// Expire settles the jumps that have been held for long enough by that time. For schemas.MaxTime, those are all.
func (f *Filter[T]) Expire(now schemas.Time) {
	var due []string
	for ue, open := range f.jumps {
		wait := gapWait
		if open.isFuture {
			wait = futureWait
		}
		if now.Sub(open.first.Arrived) >= wait {
			due = append(due, ue)
		}
	}
	// In a map's own order, equal input would not give equal output.
	slices.Sort(due)
	for _, ue := range due {
		f.Settle(ue)
	}
}

// Holds reports whether any of the UE's items are held.
func (f *Filter[T]) Holds(ue string) bool { return f.jumps[ue] != nil }

// Held yields every item that is held.
func (f *Filter[T]) Held(yield func(T) bool) {
	for _, open := range f.jumps {
		for _, item := range open.items {
			if !yield(item) {
				return
			}
		}
	}
}
