package model

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"eshop/schemas"
)

// A model file is safetensors: the header's length in 8 bytes, the JSON header, then the tensors.
const (
	formatName = "eshop-model"
	// Each family is written in the oldest version of the format that can hold it.
	tcnVersion, forestVersion = "1", "2"
	lengthBytes               = 8
	floatBytes                = 4
	metadataKey               = "__metadata__"
)

// MaxFileBytes is the largest model file that is read.
const MaxFileBytes = 256 << 20

type metadata struct {
	Format  string `json:"format"`
	Version string `json:"version"`
	Card    string `json:"card"`
	// SHA256 is the checksum of the card and the tensors.
	SHA256 string `json:"sha256"`
}

type tensor struct {
	DType   string `json:"dtype"`
	Shape   []int  `json:"shape"`
	Offsets [2]int `json:"data_offsets"`
}

// Marshal encodes the model. Equal models give equal bytes.
func (m *Model) Marshal() ([]byte, error) {
	card, err := json.Marshal(m.Card)
	if err != nil {
		return nil, err
	}
	var data []byte
	entries := map[string]any{}
	for _, b := range m.blocks() {
		start := len(data)
		data, err = binary.Append(data, binary.LittleEndian, b.values)
		if err != nil {
			return nil, err
		}
		entries[b.name] = tensor{b.dType, b.shape, [2]int{start, len(data)}}
	}
	version := tcnVersion
	if m.Forest != nil {
		version = forestVersion
	}
	entries[metadataKey] = metadata{formatName, version, string(card), digest(card, data)}
	header, err := json.Marshal(entries)
	if err != nil {
		return nil, err
	}
	for len(header)%lengthBytes != 0 {
		// Readers that map the file into memory need the tensors to be aligned.
		header = append(header, ' ')
	}
	return slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header, data), nil
}

// block is one tensor of a model. Its values are a slice of numbers of a fixed size.
type block struct {
	name, dType string
	shape       []int
	values      any
}

func (m *Model) blocks() (all []block) {
	if m.Forest != nil {
		return m.Forest.blocks()
	}
	rest := m.Parameters
	for _, layer := range m.Architecture.Layers() {
		weights, biases := rest[:layer.Weights()], rest[layer.Weights():][:layer.Out]
		all = append(all,
			block{layer.Name + ".weight", "F32", []int{layer.Out, layer.In, layer.Kernel}, weights},
			block{layer.Name + ".bias", "F32", []int{layer.Out}, biases})
		rest = rest[len(weights)+len(biases):]
	}
	return all
}

// Unmarshal decodes and checks a model file.
func Unmarshal(file []byte) (*Model, error) {
	meta, data, err := split(file)
	switch {
	case err != nil:
		return nil, err
	case meta.Format != formatName:
		return nil, errors.New("a safetensors file, but not an eshop model")
	case meta.Version != tcnVersion && meta.Version != forestVersion:
		return nil, fmt.Errorf("the model has format version %.10q; this eshop reads versions %s and %s", meta.Version, tcnVersion, forestVersion)
	case meta.SHA256 != digest([]byte(meta.Card), data):
		return nil, errors.New("the model is damaged or cut short: its checksum does not match")
	}
	// A file that states no settings is taken to have the paper's.
	card := Card{Settings: schemas.PaperSettings()}
	if err := json.Unmarshal([]byte(meta.Card), &card); err != nil {
		return nil, fmt.Errorf("the model's card: %w", err)
	}
	model, err := unmarshalTensors(card, data)
	if err != nil {
		return nil, err
	}
	model.ID = digest(file)[:12]
	return model, nil
}

func unmarshalTensors(card Card, data []byte) (*Model, error) {
	if card.Forest != nil {
		return unmarshalForest(card, data)
	}
	parameters := make([]float32, len(data)/floatBytes)
	if _, err := binary.Decode(data, binary.LittleEndian, parameters); err != nil {
		return nil, err
	}
	return New(card, parameters)
}

func split(file []byte) (metadata, []byte, error) {
	var header struct {
		Metadata metadata `json:"__metadata__"`
	}
	if len(file) > lengthBytes {
		length, rest := binary.LittleEndian.Uint64(file), file[lengthBytes:]
		if length <= uint64(len(rest)) && json.Unmarshal(rest[:length], &header) == nil {
			return header.Metadata, rest[length:], nil
		}
	}
	return metadata{}, nil, errors.New("not a model: 'eshop train' writes one, as a safetensors file")
}

func digest(parts ...[]byte) string {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(part)
	}
	return hex.EncodeToString(hash.Sum(nil))
}
