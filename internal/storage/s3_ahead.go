package storage

import (
	"iter"
	"sync"
)

// filesAhead is how many objects are fetched before their turn. Their first and last blocks take half of the cache at most.
const filesAhead = cachedBlocks / 4

// inHand holds, by path, the description of each object that a ReadAhead is yielding, so that opening it takes no request.
var inHand sync.Map

// ReadAhead yields the paths in order, and meanwhile fetches the ends of the objects that come next, where a Parquet reader
// begins. Each small object would otherwise cost two round trips in a row. A failure is left for the object's reader to meet.
func ReadAhead(paths []string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var ahead []<-chan *objectInfo
		for i, path := range paths {
			for len(ahead) < min(filesAhead, len(paths)-i) {
				ahead = append(ahead, fetchEnds(paths[i+len(ahead)]))
			}
			info := <-ahead[0]
			ahead = ahead[1:]
			if info != nil {
				inHand.Store(path, *info)
			}
			goesOn := yield(i, path)
			inHand.Delete(path)
			if !goesOn {
				return
			}
		}
	}
}

// fetchEnds gives nil for a local file, and for an object that it cannot describe.
func fetchEnds(path string) <-chan *objectInfo {
	done := make(chan *objectInfo, 1)
	if !IsRemote(path) {
		close(done)
		return done
	}
	go func() {
		defer close(done)
		info, err := describe(path)
		if err != nil {
			return
		}
		file, one := &object{path: path, info: info}, make([]byte, 1)
		_, _ = file.ReadAt(one, 0)
		_, _ = file.ReadAt(one, info.size-1)
		done <- &info
	}()
	return done
}
