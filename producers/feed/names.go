package feed

import (
	"regexp"
	"strings"
)

// Names that stand for something other than a column.
const (
	constantPrefix = "=" // before a value of the mapping's own
	fileName       = "$file"
	folderName     = "$folder"
	sourceName     = "$source" // the file's name, or its path where several files have that name
	// In JSON: an item's place in its list, its key in its object, and the item itself.
	indexName = "$index"
	keyName   = "$key"
	valueName = "$value"
)

// Names are compared by their letters and digits alone, in any case: tools respell all the rest.
const separators = `[^\pL\pN]*`

var (
	nameParts    = regexp.MustCompile(`\{(?:n|cell|beam)\}|\pL|\pN+`)
	placeholders = strings.NewReplacer("{n}", `(?P<n>\d+)`, "{cell}", `(?P<cell>.+?)`, "{beam}", `(?P<beam>\d+)`)
)

func nameKey(name string) string {
	return strings.ToLower(strings.Join(nameParts.FindAllString(name, -1), " "))
}

func hasPlaceholder(name string) bool { return placeholders.Replace(name) != name }

func namePattern(name string) *regexp.Regexp {
	return regexp.MustCompile("(?i)^" + separators + placeholders.Replace(strings.Join(nameParts.FindAllString(name, -1), separators)) + separators + "$")
}
