package model

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"eshop/predictor/tcn"
	"eshop/schemas"
)

// A model file is safetensors: the header's length in 8 bytes, the JSON header, then the tensors.
const (
	formatName    = "eshop-model"
	formatVersion = 1
	lengthBytes   = 8
	floatBytes    = 4
	metadataKey   = "__metadata__"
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
	data, err := binary.Append(nil, binary.LittleEndian, m.Parameters)
	if err != nil {
		return nil, err
	}
	entries := tensors(m.Architecture)
	entries[metadataKey] = metadata{formatName, strconv.Itoa(formatVersion), string(card), digest(card, data)}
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

func tensors(architecture tcn.Architecture) map[string]any {
	entries, end := map[string]any{}, 0
	add := func(name string, count int, shape ...int) {
		entries[name] = tensor{"F32", shape, [2]int{end, end + count*floatBytes}}
		end += count * floatBytes
	}
	for _, layer := range architecture.Layers() {
		add(layer.Name+".weight", layer.Weights(), layer.Out, layer.In, layer.Kernel)
		add(layer.Name+".bias", layer.Out, layer.Out)
	}
	return entries
}

// Unmarshal decodes and checks a model file.
func Unmarshal(file []byte) (*Model, error) {
	meta, data, err := split(file)
	switch {
	case err != nil:
		return nil, err
	case meta.Format != formatName:
		return nil, errors.New("a safetensors file, but not an eshop model")
	case meta.Version != strconv.Itoa(formatVersion):
		return nil, fmt.Errorf("the model has format version %.10q; this eshop reads version %d", meta.Version, formatVersion)
	case meta.SHA256 != digest([]byte(meta.Card), data):
		return nil, errors.New("the model is damaged or cut short: its checksum does not match")
	}
	// A file that states no settings is taken to have the paper's.
	card := Card{Settings: schemas.PaperSettings()}
	if err := json.Unmarshal([]byte(meta.Card), &card); err != nil {
		return nil, fmt.Errorf("the model's card: %w", err)
	}
	parameters := make([]float32, len(data)/floatBytes)
	if _, err := binary.Decode(data, binary.LittleEndian, parameters); err != nil {
		return nil, err
	}
	model, err := New(card, parameters)
	if err != nil {
		return nil, err
	}
	model.ID = digest(file)[:12]
	return model, nil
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
