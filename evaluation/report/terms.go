package report

var (
	basicTerms = [][2]string{
		{"Serving cell, neighbour", "The cell that carries a UE's traffic, and any other that it hears. A gNB is a base station with one or more cells."},
		{"RSRP", "The strength of a cell's signal at the UE, in dBm. About -70 is strong, and -120 is barely usable. A UE sends these levels in regular reports."},
		{"Event report", "The UE's request for a handover. Under the usual event, A3, it comes once a neighbour has been stronger than the serving cell " +
			"by the offset plus the hysteresis, in dB, for the whole time-to-trigger."},
		{"The rule", "Prepares a neighbour once it is near that condition. “At 2 dB” is how much stronger than the serving cell it must then be."},
	}
	scoreTerms = [][2]string{
		{"The plain rule", "Prepares at one fixed difference in level, whatever each cell's settings are."},
		{"Cost, cost ratio", "Cost is the time held, plus 100 ms for each wasted preparation. The ratio divides it by the cost of a plain rule that is as ready, with its threshold chosen in hindsight."},
		{"Rule stood in", "The share of the scored preparations that the rule began in a model's place."},
		{"Lead", "The time from a trigger to the event report for its cell."},
		{"Precision, recall, F1", "The share of preparations that foretold the time of an event report, the share of event reports that were foretold, and the harmonic mean of the two."},
	}
	countdownTerms = [][2]string{
		{"T0, countdown", "T0 is when the event's condition begins to hold. A model also predicts the time until then. MAE, RMSE and MAPE are that countdown's errors, and an R² of 1 is perfect."},
		{"Extrapolation", "A countdown with no model, which extends the levels' recent trend."},
		{"General model", "The model that is built into eshop. It was fitted to many simulated networks, and needs no training."},
		{"LOS, NLOS", "The paper's two scenarios: with and without a line of sight from the antenna to the UE."},
	}
	loopTerms = [][2]string{
		{"Legacy", "The handover as networks do it today: the target begins to prepare only when the event report arrives. The command to move follows."},
		{"ESHOP", "The same handover, with the target prepared early on eshop's triggers."},
		{"Conditional", "Conditional handover, a standard alternative. The network prepares several cells well ahead, and the UE moves by itself."},
		{"eshop-conditional", "Conditional handover whose cells are prepared and released on eshop's triggers."},
		{"MRO", "Mobility robustness optimisation. The network sorts its failures into too late, too early and to the wrong cell, and moves each pair of cells' offset against them."},
		{"Early", "ESHOP, and where the model is confident the UE is told to move before it has asked."},
		{"Oracle", "Prepares each target just in time, knowing the future. No predictor can prepare better."},
		{"T310", "A timer that a UE starts when its link is very poor. If it runs out, the link is cut, which is a radio link failure."},
		{"Ping-pong", "A handover straight back to the previous cell."},
	}
	sceneTerms = [][2]string{
		{"SSB, beam", "A cell sends its reference signal, the SSB, in several directions in turn. Each direction is a beam, and its gain is in dBi."},
		{"Shadowing, fast fading", "Changes of level over metres, from obstacles, and over centimetres, from reflections."},
		{"UMi, UMa", "The standard's models of urban cells, with antennas below and above the rooftops."},
	}
)

// terms are those that the page's sections use.
func (c Content) terms() [][2]string {
	var terms [][2]string
	add := func(applies bool, some [][2]string) {
		if applies {
			terms = append(terms, some...)
		}
	}
	add(true, basicTerms)
	add(c.hasScores(), scoreTerms)
	add(c.hasScores() && c.Scores.Sent == nil, countdownTerms)
	add(c.Loop != nil, loopTerms)
	add(c.Simulator != nil, sceneTerms)
	return terms
}
