package pipeline

import (
	"strings"

	"github.com/rs/zerolog"

	"eshop/predictor"
	"eshop/schemas"
)

// WarnOfUnfit warns of each kind of report that the model is unfit for, unless it was among those before.
func WarnOfUnfit(log zerolog.Logger, unfit, before predictor.Unfit, isFinal bool) {
	warn := func(count, before int, format string) {
		if count > 0 && before == 0 && isFinal {
			log.Warn().Msgf(format, count)
		} else if count > 0 && before == 0 {
			log.Warn().Msg(strings.Replace(format, "%d", "some", 1))
		}
	}
	warn(unfit.Interval, before.Interval, "the rule stood in on %d reports that come at under half the rate that the model was trained on")
	warn(unfit.Resampled, before.Resampled, "%d reports did not come one period of the model's after the last, and were resampled for it")
	warn(unfit.Event, before.Event, "the rule stood in on %d reports whose handovers follow another event than the model was trained for")
	warn(unfit.Settings, before.Settings, "the rule stood in on %d reports under another offset, hysteresis or time-to-trigger than the model was trained for; 'eshop model show' prints the model's")
	warn(unfit.Quantity, before.Quantity, "%d reports lack the quantity that the settings give their event, so nothing could trigger on them")
	warn(unfit.Estimated, before.Estimated, "%d reports come with no settings or with the paper's, so those that the model estimated stand in; 'eshop model amend' replaces them")
	warn(unfit.Early, before.Early, "%d reports could lead to no early handover, although their settings allow it, as the rule or the paper's model decided on them")
	warn(unfit.Cell, before.Cell, "%d reports come from cells, or at rates or timers, that the model does not know, where by default the general model or the rule triggers")
}

// warnIfSeldomReady catches a feed whose real settings are not those that it was given.
func warnIfSeldomReady(log zerolog.Logger, summary predictor.Summary) {
	const enough = 20
	ready := summary.Outcomes[schemas.Used]
	if summary.Handovers >= enough && 2*ready < summary.Handovers {
		log.Warn().Msgf("only %d of %d handovers found their target ready; 'eshop inspect' says whether the event's settings fit the feed, and 'eshop evaluate' whether the model does", ready, summary.Handovers)
	}
}
