package feed

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"
)

//go:embed presets/*.yaml
var presets embed.FS

// Mapping says which of a table's columns hold what. docs/feeds.md describes its YAML.
type Mapping struct {
	Time         string        `yaml:"time"`
	TimeFormat   TimeFormat    `yaml:"time_format"`
	UE           string        `yaml:"ue"` // if empty, each file is one UE, named after it
	Serving      string        `yaml:"serving"`
	Event        string        `yaml:"event"`
	Target       string        `yaml:"target"` // an event row's cell
	Measurements []Measurement `yaml:"measurements"`
	Missing      []string      `yaml:"missing"` // further spellings of "no value"

	long bool // the long table, which may lack serving, beam and event
}

// Measurement is one level in each row, or with placeholders a family of them. {n} matches a slot's
// number in all three names. {cell} and {beam} in RSRP take those from the column's own name.
type Measurement struct {
	Cell     string `yaml:"cell"`
	Beam     string `yaml:"beam"`
	RSRP     string `yaml:"rsrp"`
	Optional bool   `yaml:"optional"` // a file may have no such columns
}

// LongTable is the mapping of the feed that needs none.
func LongTable() *Mapping {
	return &Mapping{
		Time: "time", UE: "ue", Serving: "serving", Event: "event", Target: "cell",
		Measurements: []Measurement{{Cell: "cell", Beam: "beam", RSRP: "rsrp"}}, long: true,
	}
}

// LoadMapping returns the preset of that name, or else reads the YAML file. No name gives the long table.
func LoadMapping(name string) (*Mapping, error) {
	if name == "" {
		return LongTable(), nil
	}
	text, err := presets.ReadFile("presets/" + strings.ToLower(name) + ".yaml")
	if err != nil {
		text, err = os.ReadFile(name)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("mapping %q is neither a file nor a preset (%s)", name, strings.Join(presetNames(), ", "))
	} else if err != nil {
		return nil, err
	}
	mapping, err := parseMapping(text)
	if err != nil {
		return nil, fmt.Errorf("mapping %s: %w", name, err)
	}
	return mapping, nil
}

func presetNames() (names []string) {
	entries, _ := presets.ReadDir("presets")
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".yaml"))
	}
	return names
}

func parseMapping(text []byte) (*Mapping, error) {
	var mapping Mapping
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	var mismatch *yaml.TypeError
	if err := decoder.Decode(&mapping); errors.As(err, &mismatch) {
		return nil, errors.New(strings.NewReplacer("in type feed.Mapping", "in a mapping", "in type feed.Measurement", "in a measurement").Replace(mismatch.Errors[0]))
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return &mapping, mapping.validate()
}

func (m *Mapping) validate() error {
	switch {
	case m.Time == "":
		return errors.New("'time' must name the time column")
	case len(m.Measurements) == 0:
		return errors.New("'measurements' must list at least one")
	case (m.Event == "") != (m.Target == ""):
		return errors.New("'event' and 'target' go together")
	}
	for i, measurement := range m.Measurements {
		if err := measurement.validate(); err != nil {
			return fmt.Errorf("measurement %d: %w", i+1, err)
		}
	}
	return m.TimeFormat.Validate()
}

func (m Measurement) validate() error {
	switch {
	case m.RSRP == "":
		return errors.New("'rsrp' must name a column")
	case (m.Cell != "") == strings.Contains(m.RSRP, "{cell}"):
		return errors.New("it needs either a 'cell' column or {cell} in 'rsrp'")
	case m.Beam != "" && strings.Contains(m.RSRP, "{beam}"):
		return errors.New("it cannot have both a 'beam' column and {beam} in 'rsrp'")
	}
	return nil
}
