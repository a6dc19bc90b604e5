package explain

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"eshop/schemas"
)

// String lays the explanation out for a terminal.
func (e *Explanation) String() string {
	player := "model " + e.Model
	if e.Model == schemas.RuleID {
		player = "the rule"
	}
	paragraphs := []string{fmt.Sprintf("UE %q reports from %s to %s. It is played through %s; a target takes %g ms to prepare.\n", e.UE, e.First, e.Last, player, e.PreparationMs)}
	if len(e.Reports) == 0 {
		return strings.Join(append(paragraphs, e.outcomes(), "Give one of these times to --at, to see the reports around it.\n"), "\n")
	}
	for rest := e.Reports; len(rest) > 0; {
		count := 1
		for count < len(rest) && rest[count].heading() == rest[0].heading() {
			count++
		}
		paragraphs = append(paragraphs, rest[0].heading()+table(rest[:count]))
		rest = rest[count:]
	}
	return strings.Join(append(paragraphs, e.outcomes()+e.sent()), "\n")
}

func (r *Report) heading() string {
	return fmt.Sprintf("In cell %q: %s.\nThere %s.\n", r.Serving, r.Settings, r.Thresholds)
}

func table(reports []Report) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(w, "TIME\tSERVING, dBm\tCOUNTDOWN, s\tCANDIDATE\tdBm\tOFFSET, dB\tTIMER, ms\tLEAD, dB\tCHANCE\tDECIDED BY\tTRIGGER") // Writing into memory cannot fail.
	for _, r := range reports {
		own := fmt.Sprintf("%s\t%s\t%.2f", clock(r.Time), optional("%g", r.ServingDBm), r.TEF)
		for _, c := range r.Candidates {
			decider := string(c.DecidedBy)
			if c.DecidedBy == ByGuard {
				decider = "rule, by the guard"
			}
			_, _ = fmt.Fprintf(w, "%s\t%q\t%s\t%g\t%g\t%+.1f\t%s\t%s\t%s\n",
				own, c.Cell, optional("%g", c.DBm), c.OffsetDB, c.TimeToTriggerMs, c.LeadDB, optional("%.4f", c.Chance), decider, r.actionsOn(c.Cell))
			own = "\t\t"
		}
		for _, trigger := range r.Triggers {
			isCandidate := slices.ContainsFunc(r.Candidates, func(c Candidate) bool { return c.Cell == trigger.Target })
			if !isCandidate {
				_, _ = fmt.Fprintf(w, "%s\t%q\t-\t-\t-\t-\t-\tno longer a candidate\t%s\n", own, trigger.Target, trigger.Action)
				own = "\t\t"
			}
		}
		if own != "\t\t" {
			_, _ = fmt.Fprintf(w, "%s\tnone\t\t\t\t\t\t\t\n", own)
		}
	}
	_ = w.Flush()
	return text.String()
}

func (r *Report) actionsOn(cell string) string {
	var actions []string
	for _, trigger := range r.Triggers {
		switch {
		case trigger.Target != cell:
		case trigger.Action == schemas.HandOver:
			actions = append(actions, fmt.Sprintf("%s, at a chance of %.3f", trigger.Action, r.EarlyChance))
		default:
			actions = append(actions, string(trigger.Action))
		}
	}
	return strings.Join(actions, " and ")
}

func optional[T any](format string, value *T) string {
	if value == nil {
		return "-"
	}
	return fmt.Sprintf(format, *value)
}

func clock(t schemas.Time) string { return time.UnixMicro(int64(t)).UTC().Format("15:04:05.000") }

func (e *Explanation) outcomes() string {
	var text strings.Builder
	for _, p := range e.Preparations {
		fmt.Fprintf(&text, "Cell %q was held from %s to %s: %s.\n", p.Target, clock(p.Began), clock(p.Ended), p.Outcome)
	}
	for _, h := range e.Handovers {
		outcome := "MISSED: it was not prepared"
		if h.IsReady {
			outcome = fmt.Sprintf("ready, as it was prepared %g ms before", *h.LeadMs)
		} else if h.LeadMs != nil {
			outcome = fmt.Sprintf("MISSED: it was prepared only %g ms before", *h.LeadMs)
		}
		fmt.Fprintf(&text, "At %s the UE asked to go from cell %q to %q, with T0 at %s; %s.\n", h.Time, h.From, h.Target, clock(h.T0), outcome)
	}
	if len(e.Handovers) == 0 {
		text.WriteString("No handover follows.\n")
	}
	return text.String()
}

// sent says whether the live predictors did as this play has.
func (e *Explanation) sent() string {
	if e.Sent == nil {
		return ""
	}
	var played []schemas.Trigger
	for _, r := range e.Reports {
		played = append(played, r.Triggers...)
	}
	if slices.Equal(played, *e.Sent) {
		return "The triggers that were really sent for these reports are the same.\n"
	}
	text := fmt.Sprintf("The triggers that were really sent differ, as when the predictors had another model or other flags, or had not read this far. There are %d.\n", len(*e.Sent))
	for _, t := range *e.Sent {
		text += fmt.Sprintf("  %s  %s %q, by %s\n", clock(t.Time), t.Action, t.Target, t.Model)
	}
	return text
}
