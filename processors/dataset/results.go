package dataset

import "eshop/schemas"

// The files that a predictor writes into its folder.
const (
	PredictionsFile = "predictions.parquet"
	TriggersFile    = "triggers.parquet"
)

type storedPrediction struct {
	UE   string  `parquet:"ue,dict"`
	Time int64   `parquet:"time,timestamp(microsecond)"`
	TEF  float32 `parquet:"tef"`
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
		*to = storedPrediction{from.UE, int64(from.Time), from.TEF}
	},
	decode: func(from *storedPrediction) (schemas.Prediction, error) {
		return schemas.Prediction{UE: from.UE, Time: schemas.Time(from.Time), TEF: from.TEF}, nil
	},
}

var triggerFormat = format[schemas.Trigger, storedTrigger]{
	content: "triggers",
	encode: func(from *schemas.Trigger, to *storedTrigger) {
		*to = storedTrigger{from.UE, int64(from.Time), string(from.Action), from.Target, int64(from.Expires), from.Serving, from.Model}
	},
	decode: func(from *storedTrigger) (schemas.Trigger, error) {
		trigger := schemas.Trigger{
			Version: schemas.Version, UE: from.UE, Time: schemas.Time(from.Time), Action: schemas.Action(from.Action),
			Target: from.Target, Expires: schemas.Time(from.Expires), Serving: from.Serving, Model: from.Model,
		}
		return trigger, trigger.Validate()
	},
}

// CreatePredictions begins a file of predictions.
func CreatePredictions(path string) (*Writer[schemas.Prediction], error) {
	return predictionFormat.create(path)
}

// ReadPredictions reads a file of predictions in order.
func ReadPredictions(path string, each func(schemas.Prediction)) error {
	return predictionFormat.read(path, each)
}

// CreateTriggers begins a file of triggers.
func CreateTriggers(path string) (*Writer[schemas.Trigger], error) { return triggerFormat.create(path) }

// ReadTriggers reads a file of triggers in order.
func ReadTriggers(path string, each func(schemas.Trigger)) error {
	return triggerFormat.read(path, each)
}
