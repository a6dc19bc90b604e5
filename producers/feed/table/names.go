package table

import (
	"regexp"
	"strings"
)

// Names that stand for something other than a column.
const (
	// ConstantPrefix comes before a value that the mapping itself gives.
	ConstantPrefix = "="
	FileName       = "$file"
	FolderName     = "$folder"
	// SourceName stands for the file's name, or for its path where several files have that name.
	SourceName = "$source"
	// In JSON, these stand for an item's place in its list, its key in its object, and the item itself.
	IndexName = "$index"
	KeyName   = "$key"
	ValueName = "$value"
)

// Names are compared by their letters and digits alone, in any case: tools respell all the rest.
const separators = `[^\pL\pN]*`

var (
	nameParts    = regexp.MustCompile(`\{(?:n|cell|beam)\}|\pL|\pN+`)
	placeholders = strings.NewReplacer("{n}", `(?P<n>\d+)`, "{cell}", `(?P<cell>.+?)`, "{beam}", `(?P<beam>\d+)`)
)

// NameKey is what names are compared by.
func NameKey(name string) string {
	return strings.ToLower(strings.Join(nameParts.FindAllString(name, -1), " "))
}

// HasPlaceholder reports whether the name has {n}, {cell} or {beam}.
func HasPlaceholder(name string) bool { return placeholders.Replace(name) != name }

// NamePattern matches the columns that a name with placeholders stands for.
func NamePattern(name string) *regexp.Regexp {
	return regexp.MustCompile("(?i)^" + separators + placeholders.Replace(strings.Join(nameParts.FindAllString(name, -1), separators)) + separators + "$")
}
