package corpus

import (
	"context"
	"errors"
	"fmt"
	"math/bits"

	"eshop/internal/storage"
	"eshop/processors/dataset"
	"eshop/schemas"
)

// errOverlap means that a UE's rows do not come as ordered runs. Once they have been sorted, it means that one is there twice.
var errOverlap = errors.New("two sets of rows")

// Load reads the labelled Parquet at or under each path. The rows may be spread over the files in any order.
func Load(ctx context.Context, paths ...string) (*Corpus, error) {
	files, err := listFiles(paths)
	if err != nil {
		return nil, err
	}
	// The files that eshop writes need no sorting, which takes longer and twice the temporary space.
	c, err := build(func(c *Corpus) error { return c.loadInOrder(ctx, files) })
	if errors.Is(err, errOverlap) {
		c, err = build(func(c *Corpus) error { return c.loadSorted(ctx, files) })
	}
	if err != nil {
		return nil, err
	}
	for _, file := range storage.ReadAhead(files) {
		c.Files = append(c.Files, dataset.Name(file))
	}
	return c, nil
}

func listFiles(paths []string) (all []string, err error) {
	for _, path := range paths {
		files, err := dataset.Files(path)
		if err != nil {
			return nil, err
		}
		if len(files) == 0 {
			return nil, fmt.Errorf("%s holds no Parquet files; 'eshop process' writes them", path)
		}
		all = append(all, files...)
	}
	return all, nil
}

// loadInOrder gives up at the first row that is out of order within its file, as each such row would cost a chunk in memory.
func (c *Corpus) loadInOrder(ctx context.Context, files []string) error {
	for i, file := range storage.ReadAhead(files) {
		c.file = i
		err := dataset.EachRow(ctx, file, func(row schemas.Row) error {
			if c.isBehind(&row) {
				return errOverlap
			}
			c.add(&row)
			return nil
		})
		if err != nil {
			return err
		}
		// Open chunks end here, because the next file may hold earlier rows.
		c.flushAll()
		// Files whose rows interleave make many small chunks, so that is looked for each time that their number has doubled.
		if bits.OnesCount(uint(i)) != 1 {
			continue
		}
		if err := c.order(); err != nil {
			return err
		}
	}
	return nil
}

// isBehind reports whether the file in hand has had a row of the same UE that is no earlier.
func (c *Corpus) isBehind(row *schemas.Row) bool {
	ue := c.ues[row.UE]
	if ue == nil {
		return false
	}
	last := &ue.open
	if last.rows == 0 {
		last = &ue.done[len(ue.done)-1]
	}
	return last.file == c.file && row.Time <= last.end
}

func (c *Corpus) loadSorted(ctx context.Context, files []string) error {
	sorter := newRowSorter()
	defer sorter.close()
	for i, file := range storage.ReadAhead(files) {
		err := dataset.EachRow(ctx, file, func(row schemas.Row) error { return sorter.add(i, &row) })
		if err != nil {
			return err
		}
	}
	return sorter.each(ctx, func(file int, row *schemas.Row) {
		c.file = file
		c.add(row)
	})
}
