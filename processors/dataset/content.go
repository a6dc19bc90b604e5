package dataset

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"

	"eshop/internal/parquetfile"
	"eshop/internal/storage"
	"eshop/schemas"
)

// Keys of a file's metadata. Spark and DuckDB drop them when they rewrite it.
const (
	contentKey = "eshop.content"
	versionKey = "eshop.version"
)

// HoldsRows reports whether the file is Parquet with the columns that only labelled rows have, whoever wrote it.
// Why a file cannot be opened is left for its reader to say.
func HoldsRows(path string) (holds bool) {
	// Only a regular file is examined, because a pipe can be opened only once.
	if !storage.IsRegular(path) {
		return false
	}
	_ = parquetfile.Open(path, func(file *parquet.File) error {
		holds = rowFormat.isIn(file)
		return nil
	})
	return holds
}

// HoldsTriggers reports whether a Parquet file has the columns that only triggers have, whoever wrote it.
func HoldsTriggers(path string) (holds bool, err error) {
	err = parquetfile.Open(path, func(file *parquet.File) error {
		holds = triggerFormat.isIn(file)
		return nil
	})
	if err != nil {
		return false, fmt.Errorf("%s: %w", path, err)
	}
	return holds, nil
}

// isIn goes by the file's metadata, or by its columns if it has none.
func (f format[T, S]) isIn(file *parquet.File) bool {
	content, isStated := file.Lookup(contentKey)
	if isStated {
		return content == f.content
	}
	lacks := func(name string) bool { return file.Root().Column(name) == nil }
	return len(f.marks) > 0 && !slices.ContainsFunc(f.marks, lacks)
}

// check says why the file is not of the format.
func (f format[T, S]) check(file *parquet.File) error {
	content, isStated := file.Lookup(contentKey)
	switch {
	case f.isIn(file):
	case isStated:
		return fmt.Errorf("not a file of %s, but of %.40s", f.content, content)
	case len(f.marks) == 0:
		return fmt.Errorf("not a file of %s written by eshop", f.content)
	default:
		return fmt.Errorf("not a file of %s, which has the columns %s", f.content, strings.Join(f.marks, " and "))
	}
	if isStated {
		text, _ := file.Lookup(versionKey)
		version, _ := strconv.Atoi(text)
		if err := schemas.CheckVersion("the file", version); err != nil {
			return err
		}
	}
	missing := f.missingColumns(file)
	if len(missing) > 0 {
		return fmt.Errorf("not a whole file of %s: it lacks %s; a rewritten file must keep every column, also one that it is partitioned by",
			f.content, strings.Join(missing, ", "))
	}
	return nil
}

// missingColumns lists those that were dropped from the file, as far as its others show. Such a column would read as NULL,
// which has a meaning: a row without criteria is under the paper's settings.
func (f format[T, S]) missingColumns(file *parquet.File) (missing []string) {
	has := func(path string) bool { return parquetfile.LeafAt(file, path) != nil }
	isExpected := false
	for i, added := range slices.Backward(f.editions) {
		isExpected = isExpected || i == 0 || slices.ContainsFunc(added, has)
		if isExpected {
			missing = append(slices.DeleteFunc(slices.Clone(added), has), missing...)
		}
	}
	return missing
}
