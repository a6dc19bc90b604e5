package trainer

import "eshop/predictor/tcn"

// Backend is a device that can differentiate a model: package torch.
type Backend interface {
	Name() string
	// TableBytes is how much training data may stay on the device at once.
	TableBytes() int
	// NewLearner makes a table of that many rows, all zero.
	NewLearner(architecture tcn.Architecture, parameters []float32, tableRows int) (Learner, error)
}

// Learner is a model being fitted. Its data stays on the device, in a table with a row per report:
// the inputs, then a target for each output, then a weight for each. An unknown target has no weight.
// Only the goroutine that made a learner may call it.
type Learner interface {
	// Store overwrites whole rows of the table, from the first.
	Store(first int, values []float32) error
	// Step takes one gradient step at the learning rate.
	Step(batch *Batch, rate float64) error
	// Loss returns what Step minimises, and changes nothing.
	Loss(batch *Batch) (float64, error)
	// Parameters returns a copy, in the order of the architecture's Layers.
	Parameters() ([]float32, error)
	Close()
}

// Batch is an even number of sequences of equal length, as rows of the table.
type Batch struct {
	Sequences, Steps int
	// Rows is laid out as [sequence][step]. Row 0 serves as padding.
	Rows []int32
	// Masks is laid out as [sequence][input], and is multiplied into each step's inputs.
	Masks []float32
	// Ramp has one factor for each step, which is multiplied into the countdown's weights.
	Ramp []float32
}

// RowWidth is the number of values in a row of the table.
func RowWidth(architecture tcn.Architecture) int { return architecture.Inputs + 2*architecture.Outputs }
