package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"eshop/internal/storage"
	"eshop/schemas"
)

// ArchivePrefix begins the name of each of the archive's files.
const ArchivePrefix = "raw."

// PartitionTag is in the name of each file that a worker writes, after its stream's id.
func PartitionTag(partition int) string { return fmt.Sprintf(".p%02d.", partition) }

// ShardsTag ends the stream's id in the name of an archive's file, as a replay needs to know how many shards there were.
func ShardsTag(shards int) string {
	if shards == schemas.Partitions {
		return ""
	}
	return fmt.Sprintf(".of%d", shards)
}

// archiveName captures the number of shards, and the shard.
var archiveName = regexp.MustCompile(`(?:\.of([1-9]\d{1,3}))?\.p(\d{2,4})\.`)

// Archive is the files that some paths hold, checked against the archiver's journals.
type Archive struct {
	// Files are each shard's, in the order of their writing.
	Files [][]string
	// Missing are files that the archiver wrote on the dates that were asked for, and that are gone.
	Missing []string
	// Expired counts those that are gone with the oldest dates' folders, which is how an archive is trimmed.
	Expired int
	// Unlisted counts the files that are in no journal. Whether any is missing among them cannot be told.
	Unlisted int
}

// dateRange holds the names of the first and the last date's folders that are read from one archive.
type dateRange struct{ first, last string }

// OpenArchive finds the files at or under the paths.
func OpenArchive(paths []string) (*Archive, error) {
	// Files are keyed by name, so that one that is given twice counts once.
	files := map[string]string{}
	dates := map[string]dateRange{}
	isWhole := map[string]bool{}
	for _, path := range paths {
		path, err := storage.Abs(path)
		if err == nil {
			path, err = storage.EvalSymlinks(path)
		}
		if err != nil {
			return nil, err
		}
		found, err := Files(path)
		if err != nil {
			return nil, err
		} else if len(found) == 0 {
			return nil, fmt.Errorf("%s holds no Parquet files", path)
		}
		for _, file := range found {
			files[filepath.Base(file)] = file
			root, date := storage.Dir(storage.Dir(file)), filepath.Base(storage.Dir(file))
			dates[root] = dateRange{min(cmp.Or(dates[root].first, date), date), max(dates[root].last, date)}
			isWhole[root] = isWhole[root] || len(path) <= len(root)
		}
	}
	archive, order := new(Archive), map[string]int{}
	for _, root := range slices.Sorted(maps.Keys(dates)) {
		if err := archive.check(root, dates[root], isWhole[root], files, order); err != nil {
			return nil, err
		}
	}
	return archive, archive.sort(files, order)
}

// check looks for each file in the journals under root, and numbers them in order from 1.
func (a *Archive) check(root string, dates dateRange, isWhole bool, files map[string]string, order map[string]int) error {
	journals, err := readJournals(root, ArchivePrefix) // Without journals, its files count as unlisted.
	if err != nil {
		return err
	}
	// A trimmed archive's journals list many files that are gone, so each date's folder is looked for first, and only once.
	hasFolder := map[string]bool{}
	for _, commit := range slices.Concat(journals...) {
		for _, file := range commit.Files {
			date, name, _ := strings.Cut(file.Path, "/")
			if order[name] > 0 {
				continue
			}
			order[name] = len(order) + 1
			// A file that is known may have been moved with its folder, and given by its new path.
			if files[name] != "" || !isWhole && (date < dates.first || date > dates.last) {
				continue
			}
			if _, isKnown := hasFolder[date]; !isKnown {
				hasFolder[date], err = exists(storage.Join(root, date))
				if err != nil {
					return err
				}
			}
			var isHidden, isInPlace bool
			if hasFolder[date] || date >= dates.first {
				isHidden, isInPlace, err = file.find(root)
			}
			switch {
			case err != nil:
				return err
			case isInPlace && isWhole: // It has moved into place since the listing, or is in a linked folder.
				files[name] = storage.Join(root, file.Path)
			case isInPlace: // It was not asked for.
			case isHidden: // It is of its shard's last commit, so no later file is read without it.
			case date < dates.first:
				a.Expired++
			default:
				a.Missing = append(a.Missing, storage.Join(root, file.Path))
			}
		}
	}
	return nil
}

// find looks under the hidden name first, so that a file that moves meanwhile is seen at least once.
func (f SealedFile) find(root string) (isHidden, isInPlace bool, err error) {
	isHidden, err = exists(storage.Join(root, f.Hidden))
	if err != nil {
		return false, false, err
	}
	isInPlace, err = exists(storage.Join(root, f.Path))
	return isHidden, isInPlace, err
}

// exists fails where it cannot tell, so that an outage does not pass for a missing file.
func exists(path string) (bool, error) {
	_, err := storage.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// sort goes by the journals where it can. A name holds its first message's sequence, but a power cut makes the server use sequences again.
func (a *Archive) sort(files map[string]string, order map[string]int) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		shard, shards, isArchived := shardOf(name)
		if !isArchived {
			return fmt.Errorf("%s is not named as 'eshop archive' names its files; a feed goes to 'eshop ingest'", files[name])
		}
		if a.Files == nil {
			a.Files = make([][]string, shards)
		}
		if shards != len(a.Files) {
			return fmt.Errorf("%s is from a namespace with %d shards, and other files from one with %d; replay them apart", files[name], shards, len(a.Files))
		}
		a.Files[shard] = append(a.Files[shard], files[name])
		if order[name] == 0 {
			a.Unlisted++
		}
	}
	for partition, paths := range a.Files {
		slices.SortStableFunc(paths, func(x, y string) int {
			x, y = filepath.Base(x), filepath.Base(y)
			streamX, _, _ := strings.Cut(x, PartitionTag(partition))
			streamY, _, _ := strings.Cut(y, PartitionTag(partition))
			return cmp.Or(strings.Compare(streamX, streamY), order[x]-order[y])
		})
	}
	return nil
}

func shardOf(name string) (shard, shards int, ok bool) {
	matches := archiveName.FindAllStringSubmatch(name, -1)
	if matches == nil {
		return 0, 0, false
	}
	// An earlier match is the name of a namespace such as p2026.
	match := matches[len(matches)-1]
	// The pattern has matched only digits.
	shard, _ = strconv.Atoi(match[2])
	shards, _ = strconv.Atoi(match[1])
	shards = cmp.Or(shards, schemas.Partitions)
	return shard, shards, shard < shards
}
