package input

import (
	"net/url"
	"path/filepath"
	"strings"

	"eshop/producers/feed/table"
)

// Hive, Spark and DuckDB leave a partition column out of a data set's files, and write its value
// into the name of a folder: serving=101/part-0.parquet.

// partition is one such column, with its value in one file.
type partition struct{ name, key, value string }

// PartitionsOf returns the columns in a file's path, and the path of the data set that the file is part of.
// A file without any is a data set of its own.
func PartitionsOf(path string) (partitions []partition, dataSet string) {
	dataSet = path
	folders := strings.Split(filepath.ToSlash(filepath.Dir(path)), "/")
	for i, folder := range folders {
		name, value, isPartition := strings.Cut(folder, "=")
		if !isPartition || name == "" {
			continue
		}
		if partitions == nil {
			dataSet = strings.Join(folders[:i], "/")
		}
		if value == "__HIVE_DEFAULT_PARTITION__" || value == "NULL" {
			value = ""
		}
		name = unescape(name)
		partitions = append(partitions, partition{name, table.NameKey(name), unescape(value)})
	}
	return partitions, dataSet
}

// unescape undoes percent-encoding. A folder that somebody named by hand may hold a bare percent sign.
func unescape(text string) string {
	plain, err := url.PathUnescape(text)
	if err != nil {
		return text
	}
	return plain
}

// Partition returns the value of the column with that table.NameKey. The innermost folder wins.
func (s File) Partition(key string) (value string, found bool) {
	for _, p := range s.Partitions {
		if p.key == key {
			value, found = p.value, true
		}
	}
	return value, found
}

// WithPartitions adds the partition columns to a file's own.
func (s File) WithPartitions(columns []string) []string {
	all := append([]string{}, columns...)
	for _, p := range s.Partitions {
		all = append(all, p.name)
	}
	return all
}
