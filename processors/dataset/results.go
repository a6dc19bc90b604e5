package dataset

import "eshop/schemas"

// The files that a predictor writes into its folder.
const (
	PredictionsFile  = "predictions.parquet"
	TriggersFile     = "triggers.parquet"
	PreparationsFile = "preparations.parquet"
)

type storedPrediction struct {
	UE      string         `parquet:"ue,dict"`
	Time    int64          `parquet:"time,timestamp(microsecond)"`
	TEF     float32        `parquet:"tef"`
	Target  string         `parquet:"target,optional,dict"`
	Chances []storedChance `parquet:"chances,list"`
}

type storedChance struct {
	Within      float32 `parquet:"within"`
	Probability float32 `parquet:"probability"`
}

type storedPreparation struct {
	UE      string `parquet:"ue,dict"`
	Target  string `parquet:"target,dict"`
	Begin   int64  `parquet:"began,timestamp(microsecond)"`
	End     int64  `parquet:"ended,timestamp(microsecond)"`
	Outcome string `parquet:"outcome,dict"`
}

type storedTrigger struct {
	UE      string `parquet:"ue,dict"`
	Time    int64  `parquet:"time,timestamp(microsecond)"`
	Action  string `parquet:"action,dict"`
	Target  string `parquet:"target,dict"`
	Expires int64  `parquet:"expires,timestamp(microsecond)"`
	Serving string `parquet:"serving,dict"`
	Model   string `parquet:"model,dict"`
}

var predictionFormat = format[schemas.Prediction, storedPrediction]{
	content: "predictions",
	encode: func(from *schemas.Prediction, to *storedPrediction) {
		*to = storedPrediction{from.UE, int64(from.Time), from.TEF, from.Target, to.Chances[:0]}
		for _, chance := range from.Chances {
			to.Chances = append(to.Chances, storedChance(chance))
		}
	},
}

var preparationFormat = format[schemas.Preparation, storedPreparation]{
	content: "preparations",
	encode: func(from *schemas.Preparation, to *storedPreparation) {
		*to = storedPreparation{from.UE, from.Target, int64(from.Begin), int64(from.End), string(from.Outcome)}
	},
}

// CreatePreparations begins a file of preparations and their outcomes.
func CreatePreparations(path string) (*Writer[schemas.Preparation], error) {
	return preparationFormat.create(path)
}

var triggerFormat = format[schemas.Trigger, storedTrigger]{
	content: "triggers",
	encode: func(from *schemas.Trigger, to *storedTrigger) {
		*to = storedTrigger{from.UE, int64(from.Time), string(from.Action), from.Target, int64(from.Expires), from.Serving, from.Model}
	},
	decoder: func(from *leaves) func() (schemas.Trigger, error) {
		ue, time, action, target := from.texts("ue"), from.int64s("time"), from.texts("action"), from.texts("target")
		expires, serving, model := from.int64s("expires"), from.texts("serving"), from.texts("model")
		return func() (schemas.Trigger, error) {
			trigger := schemas.Trigger{
				Version: schemas.Version, UE: ue.value(), Time: schemas.Time(time.value()), Action: schemas.Action(action.value()),
				Target: target.value(), Expires: schemas.Time(expires.value()), Serving: serving.value(), Model: model.value(),
			}
			return trigger, trigger.Validate()
		}
	},
}

// CreatePredictions begins a file of predictions.
func CreatePredictions(path string) (*Writer[schemas.Prediction], error) {
	return predictionFormat.create(path)
}

// CreateTriggers begins a file of triggers.
func CreateTriggers(path string) (*Writer[schemas.Trigger], error) { return triggerFormat.create(path) }

// ReadTriggers reads a file of triggers in order.
func ReadTriggers(path string, each func(schemas.Trigger)) error {
	return triggerFormat.read(path, always(each))
}
