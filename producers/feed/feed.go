// Package feed reads measurement files: the long table, or a wide one through a mapping, as Parquet,
// CSV or JSON Lines. It also writes the long table. Of eshop it imports schemas, atomicfile and parquetfile.
package feed

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"eshop/schemas"
)

// batchRecords is about how many records a batch holds.
const batchRecords = 512

// Feed is some files, read in the order given. It is a stage.Source, and can be produced again.
type Feed struct {
	mapping *Mapping
	files   []file
	// Repeats counts the levels that the last Produce ignored, as their report had one for that cell and beam.
	Repeats int
}

type file struct {
	path, ue  string
	header    []string
	labelling schemas.Labelling
}

// Open checks that every file fits the mapping, and settles how each is labelled.
func Open(ctx context.Context, paths []string, mapping *Mapping, choices Choices) (*Feed, error) {
	feed := &Feed{mapping: mapping}
	names, uses := make([]string, len(paths)), map[string]int{}
	for i, path := range paths {
		names[i] = strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
		uses[names[i]]++
	}
	for i, path := range paths {
		f := file{path: path, ue: names[i]}
		if uses[f.ue] > 1 {
			f.ue = filepath.ToSlash(filepath.Clean(path))
		}
		err := feed.with(&f, func(table table, layout *layout) (err error) {
			f.labelling, err = choices.settle(ctx, table, layout)
			return err
		})
		if err == nil {
			err = f.labelling.Validate()
		}
		if err != nil {
			return nil, err
		}
		feed.files = append(feed.files, f)
	}
	return feed, nil
}

// Labellings lists the different ways in which the files are labelled.
func (f *Feed) Labellings() (all []schemas.Labelling) {
	for _, file := range f.files {
		if !slices.Contains(all, file.labelling) {
			all = append(all, file.labelling)
		}
	}
	return all
}

func (f *Feed) with(file *file, use func(table, *layout) error) error {
	err := withTable(file.path, f.mapping.Time, file.header, func(table table) error {
		file.header = table.header()
		layout, err := bind(f.mapping, file.header)
		if err != nil {
			return err
		}
		if layout.ue == nil {
			if err := schemas.ValidateID("its name, which is the UE's id,", file.ue); err != nil {
				return err
			}
		}
		return use(table, layout)
	})
	if err != nil {
		return fmt.Errorf("%s: %w", file.path, err)
	}
	return nil
}

// Produce implements stage.Source. If it stops early its UEs stay open, so that a second run can go on.
func (f *Feed) Produce(ctx context.Context, emit func(*schemas.Batch) error) error {
	p := &production{assembler: assembler{ues: map[string]*instant{}}, ctx: ctx, emit: emit}
	for i := range f.files {
		file := &f.files[i]
		// A report may go on in the next file, but not under other settings.
		if p.labelling != file.labelling {
			p.finishAll(false)
			p.flush(0)
			p.labelling = file.labelling
		}
		if err := f.with(file, func(table table, layout *layout) error { return p.read(table, layout, file.ue) }); err != nil {
			return err
		} else if p.err != nil {
			return p.err
		}
	}
	p.finishAll(true)
	p.flush(0)
	f.Repeats = p.repeats
	return p.err
}

// production is one pass over the files.
type production struct {
	assembler
	ctx       context.Context
	emit      func(*schemas.Batch) error
	labelling schemas.Labelling
	err       error // from ctx or emit, and so no file's fault
}

func (p *production) read(table table, layout *layout, fileUE string) error {
	reader := rowReader{layout: layout, assembler: &p.assembler, fileUE: fileUE}
	for p.err == nil {
		rows, err := table.read(layout.columns)
		if err != nil {
			return err
		} else if rows == 0 {
			return reader.verdict()
		}
		for row := range rows {
			if err := reader.read(row); err != nil {
				return fmt.Errorf("%s: %w", table.locate(row), err)
			}
		}
		p.flush(batchRecords)
	}
	return nil
}

func (p *production) finishAll(closing bool) {
	for _, now := range p.order {
		if p.finish(now); closing {
			p.records = append(p.records, schemas.Record{Kind: schemas.KindClose, UE: now.ue, Time: now.time})
		}
		p.flush(batchRecords)
	}
}

// flush emits the finished records, if there are more than atLeast.
func (p *production) flush(atLeast int) {
	if p.err == nil {
		p.err = context.Cause(p.ctx)
	}
	if p.err == nil && len(p.records) > atLeast {
		p.err = p.emit(&schemas.Batch{Labelling: p.labelling, Records: p.records})
		p.records = make([]schemas.Record, 0, batchRecords*5/4)
	}
}
