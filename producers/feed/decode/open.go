package decode

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"eshop/internal/parquetfile"
	"eshop/internal/storage"
	"eshop/producers/feed/csvtable"
	"eshop/producers/feed/input"
	"eshop/producers/feed/jq"
	"eshop/producers/feed/jsontable"
	"eshop/producers/feed/mapping"
	"eshop/producers/feed/parquettable"
	"eshop/producers/feed/table"
)

var (
	ErrEmpty     = errors.New("the file is empty")
	errNotNested = errors.New("each and beams in a mapping are for JSON, and this is a table")
)

// withTable opens a file for the time of use. Its content tells its format. The mapping that use
// gets is the user's, or for nil the one of eshop's own that suits the file.
func withTable(ctx context.Context, s input.File, options *Options, use func(table.Table, *mapping.Mapping) error) error {
	file, err := s.Open()
	if err != nil {
		return err
	}
	if s.Path != input.Stdin {
		defer file.Close()
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	stream, release := input.Interruptible(ctx, file, info.Mode().IsRegular())
	defer release()
	raw, packed, err := input.Unpack(stream)
	if err != nil {
		return err
	}
	// If this read fails, the next one reports the failure.
	magic, _ := raw.Peek(4)
	if input.IsCapture(magic) {
		return s.ReadCapture(raw)
	}
	_, extension := input.SplitName(s.Path)
	if string(magic) == input.ParquetMagic || extension == ".parquet" {
		read := func(file storage.Reader) error {
			return parquetfile.Read(file, func(file *parquet.File) error {
				t, spec := parquetTableFor(file, s, options)
				if err := checkIsFeed(t.Header(), options); err != nil {
					return err
				}
				return use(t, spec)
			})
		}
		if info.Mode().IsRegular() && !packed {
			return read(file)
		}
		return input.WithCopy(raw, read)
	}
	text, head, err := input.AsText(raw)
	if err != nil {
		return err
	}
	if options.Mapping == nil || !options.Mapping.HasPlaceholders() || !jsontable.IsJSON(head) {
		return withText(text, head, s, options, nil, use)
	}
	// JSON has no header, and a slot's key may first appear anywhere.
	head = slices.Clone(head)
	return input.WithCopy(text, func(file storage.Reader) error {
		again := func() *bufio.Reader {
			return bufio.NewReaderSize(input.ContextReader{Ctx: ctx, Reader: io.NewSectionReader(file, 0, 1<<62)}, input.HeadBytes)
		}
		keys, err := jsontable.AllKeys(newDocuments(again(), head, s, options), options.Mapping.Each)
		if err != nil {
			return err
		}
		return withText(again(), head, s, options, keys, use)
	})
}

func withText(text *bufio.Reader, head []byte, s input.File, options *Options, keys []string, use func(table.Table, *mapping.Mapping) error) error {
	switch {
	case len(bytes.TrimSpace(head)) == 0:
		return ErrEmpty
	case bytes.IndexByte(head, 0) >= 0:
		return binaryForm(head)
	case options.Mapping != nil && options.Mapping.Prefix != "" && !options.Resend:
		spec := options.mappingOr(nil)
		prefix := regexp.MustCompile(spec.Prefix) // The mapping's Check has compiled it.
		return use(jsontable.New(jsontable.PrefixedDocuments(text, s, prefix, options.isGrowing), spec.Each, nil), spec)
	case jsontable.IsJSON(head):
		if err := checkIsFeed(outputKeys(head), options); err != nil {
			return err
		}
		spec := options.mappingOr(func() *mapping.Mapping { return ownFormOf(head, options) })
		if spec.IsOwn {
			keys = ownKeys(head, options)
		}
		return use(jsontable.New(newDocuments(text, head, s, options), spec.Each, keys), spec)
	case options.Resend:
		return errors.New("dead letters are JSON, one a line, and this is not")
	}
	spec := options.mappingOr(mapping.LongTable)
	// A time may begin with a constant, such as its year.
	timeAt := max(slices.IndexFunc(spec.Time, func(name string) bool { return !strings.HasPrefix(name, table.ConstantPrefix) }), 0)
	expected := csvtable.ExpectedHeader{
		Time: spec.Time[timeAt], Levels: spec.LevelNames(), IsSettings: spec.IsSettingsTable, Separator: spec.Separator, Names: spec.Header,
	}
	if options.isGrowing {
		// Its lines so far may be only a title, which tells nothing of its form.
		return use(csvtable.New(text, head, expected), spec)
	}
	// The reading moves on through the buffer that head is in.
	start := slices.Clone(head)
	return withTextForm(use(csvtable.New(text, head, expected), spec), start)
}

func ownFormOf(head []byte, options *Options) *mapping.Mapping {
	if options.Resend {
		head = inputOfLetters(head, options)
	}
	if ownRecord.Match(head) {
		return mapping.OwnRecords()
	}
	return mapping.LongTable()
}

func newDocuments(reader *bufio.Reader, head []byte, s input.File, options *Options) jsontable.Documents {
	var next jsontable.Documents
	if jsontable.IsLines(head) {
		next = jsontable.LineDocuments(reader, s)
	} else {
		next = jsontable.StreamDocuments(reader, s, bytes.TrimSpace(head)[0] == '[', splittableList(options.mappingOr(mapping.LongTable)))
	}
	if options.Resend {
		return unwrapLetters(next, options.Key)
	}
	return next
}

// ownKeys lists the keys that eshop's own forms must know before they read JSON.
func ownKeys(head []byte, options *Options) []string {
	if options.Resend {
		head = inputOfLetters(head, options)
	}
	return numberKeys(head)
}

// ownRecord finds what only eshop's JSON records have, and no row of the long table.
var ownRecord = regexp.MustCompile(`"cells"\s*:\s*\[|"kind"\s*:\s*"(report|a3|a5|handover|close|settings)"`)

// splittableList names the outermost list if its entries can be read on their own. Such an entry does not know its place.
func splittableList(spec *mapping.Mapping) string {
	if len(spec.Each) == 0 || jq.IsExpression(spec.Each[0]) || slices.Contains(spec.ReportNames(), table.IndexName) {
		return ""
	}
	return spec.Each[0]
}

// parquetTableFor reads the rows as documents if the mapping reaches into a list or a record, and else the much faster way.
func parquetTableFor(file *parquet.File, s input.File, options *Options) (table.Table, *mapping.Mapping) {
	flat, nested := parquettable.New(file), parquettable.NestedColumns(file)
	spec := options.mappingOr(mapping.LongTable)
	levels, _ := flat.Find("rsrp") // A failure is met again when the mapping is bound.
	if options.Mapping == nil && levels < 0 && slices.Contains(nested, table.NameKey("cells")) {
		spec = options.mappingOr(mapping.OwnRecords)
	}
	isReached := func(key string) bool {
		return spec.IsNested() || slices.ContainsFunc(spec.ReportNames(), func(name string) bool { return strings.HasPrefix(table.NameKey(name)+" ", key+" ") })
	}
	if !slices.ContainsFunc(nested, isReached) {
		return flat, spec
	}
	return parquettable.NewNested(file, s, spec.Each, flat.Header()), spec
}
