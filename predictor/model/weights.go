package model

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
)

// Weights are the tensors of a plain safetensors file, as other programs write it.
type Weights struct {
	Metadata map[string]string

	tensors map[string]tensor
	data    []byte
}

// ParseWeights reads the file's header, and keeps the file.
func ParseWeights(file []byte) (*Weights, error) {
	_, data, err := split(file)
	if err != nil {
		return nil, errors.New("not a safetensors file; safetensors.torch.save_file writes one, and torch.save does not")
	}
	header := file[lengthBytes : len(file)-len(data)]
	var entries map[string]json.RawMessage
	if err := json.Unmarshal(header, &entries); err != nil {
		return nil, fmt.Errorf("the header: %w", err)
	}
	w := &Weights{tensors: map[string]tensor{}, data: data}
	for name, entry := range entries {
		if name == metadataKey {
			err = json.Unmarshal(entry, &w.Metadata)
		} else {
			var t tensor
			err = json.Unmarshal(entry, &t)
			w.tensors[name] = t
		}
		if err != nil {
			return nil, fmt.Errorf("the header's entry %.80q: %w", name, err)
		}
	}
	return w, nil
}

// WithWeights returns a TCN with the same card and other weights. Those must have exactly the tensors of its own file, in any order.
func (m *Model) WithWeights(w *Weights) (*Model, error) {
	if m.Forest != nil {
		return nil, errors.New("a model of trees takes no weights")
	}
	var parameters []float32
	extra := maps.Clone(w.tensors)
	for _, b := range m.blocks() {
		values, err := w.floats(b.name, b.shape)
		if err != nil {
			return nil, fmt.Errorf("tensor %q %w", b.name, err)
		}
		parameters = append(parameters, values...)
		delete(extra, b.name)
	}
	if len(extra) > 0 {
		names := slices.Sorted(maps.Keys(extra))
		return nil, fmt.Errorf("tensor %.80q is not one of the model's", names[0])
	}
	return New(m.Card, parameters)
}

// floats returns a tensor's values. Its errors continue a sentence that begins with the tensor's name.
func (w *Weights) floats(name string, shape []int) ([]float32, error) {
	count := 1
	for _, size := range shape {
		count *= size
	}
	t, exists := w.tensors[name]
	start, end := t.Offsets[0], t.Offsets[1]
	switch {
	case !exists:
		return nil, errors.New("is missing")
	case t.DType != "F32":
		return nil, fmt.Errorf("has the type %.10q, and must have F32", t.DType)
	case !slices.Equal(t.Shape, shape):
		return nil, fmt.Errorf("has the shape %v, and must have %v", t.Shape, shape)
	case start < 0 || end < start || end > len(w.data) || end-start != count*floatBytes:
		return nil, errors.New("is damaged or cut short")
	}
	values := make([]float32, count)
	if _, err := binary.Decode(w.data[start:end], binary.LittleEndian, values); err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	for _, value := range values {
		isInRange := math.Abs(float64(value)) < maxParameter
		if !isInRange {
			return nil, fmt.Errorf("holds %v, and a weight must be finite and within ±%v", value, maxParameter)
		}
	}
	return values, nil
}
