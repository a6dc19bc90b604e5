package schemas_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/bufbuild/protocompile"
	"github.com/parquet-go/parquet-go"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/internal/parquetfile"
	"eshop/processors/dataset"
	"eshop/schemas"
	"eshop/schemas/wire"
)

func protoFile(t *testing.T, name string) protoreflect.FileDescriptor {
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{ImportPaths: []string{"proto"}})}
	files, err := compiler.Compile(t.Context(), name)
	require.NoError(t, err)
	return files[0]
}

func jsonSchema(t *testing.T, name string) *jsonschema.Schema {
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile(filepath.Join("json", name+".schema.json"))
	require.NoError(t, err)
	return schema
}

func conforms(t require.TestingT, schema *jsonschema.Schema, value any) ([]byte, error) {
	data, err := json.Marshal(value)
	require.NoError(t, err)
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	require.NoError(t, err)
	return data, schema.Validate(parsed)
}

func TestGeneratedCodeMatchesItsProtoFile(t *testing.T) {
	want, got := protodesc.ToFileDescriptorProto(protoFile(t, "report.proto")), protodesc.ToFileDescriptorProto(wire.File_report_proto)
	require.True(t, proto.Equal(want, got), "run 'make generate'")
}

func TestRecordsMatchTheirJSONSchema(t *testing.T) {
	schema := jsonSchema(t, "record")
	fixture.Check(t, func(t *rapid.T) {
		for _, record := range fixture.Stream(t).Records {
			_, err := conforms(t, schema, schemas.VersionedRecord{Version: schemas.Version, Record: record})
			require.NoError(t, err)
		}
	})
	_, err := conforms(t, schema, schemas.VersionedRecord{Version: schemas.Version, Record: fixture.Event(schemas.KindA3, "u", 0, "")})
	require.ErrorContains(t, err, "target")
}

func TestMessagesMatchTheirSchemaFiles(t *testing.T) {
	trigger := schemas.Trigger{Version: 1, UE: "u", Time: fixture.At(40), Action: schemas.Prepare, Target: "b", Expires: fixture.At(540), Serving: "a", Model: "rule"}
	messages := protoFile(t, "outputs.proto").Messages()
	for _, c := range []struct {
		file, message string
		value         any
	}{
		{"trigger", "Trigger", trigger},
		{"announcement", "Announcement", schemas.Announcement{Version: 1, Path: "/x.parquet", Partition: 3, Rows: 9, Labelled: 8}},
	} {
		data, err := conforms(t, jsonSchema(t, c.file), c.value)
		require.NoError(t, err)
		require.NoError(t, protojson.Unmarshal(data, dynamicpb.NewMessage(messages.ByName(protoreflect.Name(c.message)))))
	}

	const text = `{"version":1,"ue":"u","time":"2026-01-01T00:00:00.04Z","action":"prepare","target":"b","expires":"2026-01-01T00:00:00.54Z","serving":"a","model":"rule"}`
	decoded, err := schemas.UnmarshalTrigger([]byte(text))
	require.NoError(t, err)
	require.Equal(t, trigger, decoded)
	_, err = schemas.UnmarshalTrigger(bytes.Replace([]byte(text), []byte("prepare"), []byte("go"), 1))
	require.ErrorContains(t, err, `action "go"`)
}

func TestRowSchemaFilesNameTheParquetColumns(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows.parquet")
	writer, err := dataset.CreateRows(path)
	require.NoError(t, err)
	require.NoError(t, writer.Commit())
	var compare func(parquet.Node, protoreflect.MessageDescriptor, *jsonschema.Schema)
	compare = func(node parquet.Node, message protoreflect.MessageDescriptor, schema *jsonschema.Schema) {
		var names []string
		require.Len(t, node.Fields(), message.Fields().Len())
		for _, column := range node.Fields() {
			names = append(names, column.Name())
			field := message.Fields().ByName(protoreflect.Name(column.Name()))
			require.NotNil(t, field, column.Name())
			require.Equal(t, column.Optional(), field.HasOptionalKeyword(), column.Name())
			if field.IsList() && field.Message() != nil {
				compare(column.Fields()[0].Fields()[0], field.Message(), schema.Properties[column.Name()].Items2020)
			}
		}
		require.ElementsMatch(t, names, slices.Collect(maps.Keys(schema.Properties)))
	}
	require.NoError(t, parquetfile.Open(path, func(file *parquet.File) error {
		compare(file.Schema(), protoFile(t, "outputs.proto").Messages().ByName("Row"), jsonSchema(t, "row"))
		return nil
	}))
}
