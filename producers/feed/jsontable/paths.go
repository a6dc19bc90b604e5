package jsontable

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/valyala/fastjson"

	"eshop/producers/feed/table"
)

// listPaths notes where a document has values, for somebody who is to write its mapping. [] marks a list.
func listPaths(value *fastjson.Value, path string, found map[string]bool) {
	const mostPaths, longestPath = 200, 300
	switch {
	case len(found) >= mostPaths || len(path) > longestPath:
	case value.Type() == fastjson.TypeObject:
		value.GetObject().Visit(func(key []byte, entry *fastjson.Value) { listPaths(entry, path+"."+string(key), found) })
	case value.Type() == fastjson.TypeArray:
		for _, entry := range value.GetArray() {
			listPaths(entry, path+"[]", found)
		}
	default:
		found[strings.TrimPrefix(strings.TrimPrefix(path, "[]"), ".")] = true
	}
}

// AllKeys lists the keys of every report in the documents, for placeholders to match.
func AllKeys(next Documents, each []string) (keys []string, err error) {
	steps, seen := New(nil, each, nil).report.each, map[string]bool{}
	var visit func(it item, steps []*lookup)
	visit = func(it item, steps []*lookup) {
		for _, entry := range it.value.GetArray() {
			visit(item{value: entry}, steps)
		}
		if len(steps) > 0 {
			// An error is met again, and reported, when the document itself is read.
			items, _, _ := steps[0].items(it, false)
			for _, inner := range items {
				visit(inner, steps[1:])
			}
			return
		}
		it.value.GetObject().Visit(func(key []byte, _ *fastjson.Value) {
			if !seen[string(key)] {
				seen[string(key)], keys = true, append(keys, string(key))
			}
		})
	}
	for parser := new(fastjson.Parser); len(keys) <= table.MaxColumns; {
		d, err := next()
		if errors.Is(err, io.EOF) {
			return keys, nil
		} else if err != nil {
			return nil, err
		}
		if value, err := Parse(parser, d.Text); err == nil {
			visit(item{value: value}, steps)
		}
	}
	return nil, fmt.Errorf("it has more than the limit of %d different keys", table.MaxColumns)
}
