package predictor

import (
	"fmt"
	"os"

	"eshop/internal/stage"
	"eshop/internal/storage"
	"eshop/predictor/general"
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/processors/dataset"
	"eshop/schemas"
)

// LoadModel reads a model file, or returns the general model for its name.
func LoadModel(path string) (*model.Model, error) {
	loaded, _, err := ReadModel(path)
	return loaded, err
}

// IsGeneral reports whether the path stands for the built-in model. A file of that name wins.
func IsGeneral(path string) bool {
	if path != general.Name {
		return false
	}
	info, err := os.Stat(path)
	return err != nil || info.IsDir()
}

// ReadModel is LoadModel, and returns the file's bytes too.
func ReadModel(path string) (*model.Model, []byte, error) {
	if IsGeneral(path) {
		return general.Model(general.DefaultReady, policy.DefaultPreparation)
	}
	data, err := storage.ReadFile(path, model.MaxFileBytes)
	if err != nil {
		return nil, nil, err
	}
	loaded, err := model.Unmarshal(data)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return loaded, data, nil
}

// WriteResults writes an output into the folder's files.
func WriteResults(folder string, output Output) error {
	return withResults(folder, func(write func(Output) error) error { return write(output) })
}

// withResults reveals the files only if fill succeeds.
func withResults(folder string, fill func(write func(Output) error) error) error {
	predictions, err := dataset.CreatePredictions(storage.Join(folder, dataset.PredictionsFile))
	if err != nil {
		return err
	}
	defer predictions.Abort()
	triggers, err := dataset.CreateTriggers(storage.Join(folder, dataset.TriggersFile))
	if err != nil {
		return err
	}
	defer triggers.Abort()
	preparations, err := dataset.CreatePreparations(storage.Join(folder, dataset.PreparationsFile))
	if err != nil {
		return err
	}
	defer preparations.Abort()
	err = fill(func(output Output) error {
		if err := predictions.Write(output.Predictions); err != nil {
			return err
		}
		if err := triggers.Write(output.Triggers); err != nil {
			return err
		}
		return preparations.Write(output.Preparations)
	})
	if err != nil {
		return err
	}
	// All are stored before any appears, so that a full disk cannot leave files of two runs side by side.
	for _, seal := range []func() error{predictions.Seal, triggers.Seal, preparations.Seal} {
		if err := seal(); err != nil {
			return err
		}
	}
	for _, file := range []*storage.File{predictions.File, triggers.File, preparations.File} {
		if err := storage.Reveal(file.Hidden, file.Path); err != nil {
			return err
		}
	}
	return nil
}

// Summary is what a run of the predictor has made.
type Summary struct {
	stage.Counts
	Triggers, Handovers int
	Unfit               Unfit
	// Guarded counts the reports on which the rule stood in by the guard's decision.
	Guarded int
	// Early counts the Triggers that ask for a handover.
	Early    int
	Outcomes map[schemas.Outcome]int
}

// Count adds an output.
func (s *Summary) Count(output Output) {
	s.Triggers += len(output.Triggers)
	s.Handovers += output.Handovers
	s.Guarded += output.Guarded
	for i := range output.Triggers {
		if output.Triggers[i].Action == schemas.HandOver {
			s.Early++
		}
	}
	s.Unfit.Add(output.Unfit)
	if s.Outcomes == nil {
		s.Outcomes = map[schemas.Outcome]int{}
	}
	for _, preparation := range output.Preparations {
		s.Outcomes[preparation.Outcome]++
	}
}
