package parquetfile

import "github.com/parquet-go/parquet-go"

// Check lets a test damage a page after its checksum has been verified.
func (p *Pages) Check(page parquet.Page) error { return p.check(page) }
