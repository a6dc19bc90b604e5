package dataset

import (
	"fmt"
	"path/filepath"
	"strings"

	"eshop/internal/parquetfile"
	"eshop/internal/storage"

	"github.com/parquet-go/parquet-go"
)

// Files lists the Parquet files at or under path. Like Spark, it passes over what is hidden there.
func Files(path string) ([]string, error) {
	root, err := storage.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	info, err := storage.Stat(root)
	if err != nil {
		return nil, err
	}
	return filesAt(root, info.IsDir())
}

func filesAt(path string, isFolder bool) (files []string, err error) {
	if !isFolder && strings.HasSuffix(path, ".parquet") {
		return []string{path}, nil
	}
	if !isFolder {
		return nil, nil
	}
	entries, err := storage.ReadDir(path)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if isHidden(entry.Name()) {
			continue
		}
		inner, err := filesAt(storage.Join(path, entry.Name()), entry.IsDir())
		if err != nil {
			return nil, err
		}
		files = append(files, inner...)
	}
	return files, nil
}

// isHidden holds for names such as _temporary, where a Spark job keeps its unfinished and repeated attempts.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=")
}

// Name is what a model remembers of a file that it was trained on. Other programs give different data the same name,
// such as data_0.parquet, so the size is added to theirs.
func Name(path string) string {
	name := filepath.Base(path)
	// Why a file cannot be opened is left for its reader to say.
	_ = parquetfile.Open(path, func(file *parquet.File) error {
		if !parquetfile.IsOwn(file) {
			name = fmt.Sprintf("%s (%d bytes)", name, file.Size())
		}
		return nil
	})
	return name
}
