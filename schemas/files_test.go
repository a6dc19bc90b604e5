package schemas_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/bufbuild/protocompile"
	"github.com/parquet-go/parquet-go"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/internal/parquetfile"
	"eshop/processors/dataset"
	"eshop/schemas"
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

// The protobuf library, given the .proto file, must know every field that eshop writes, and eshop must read what it writes back.
func TestBatchesMatchTheirProtoFile(t *testing.T) {
	descriptor := protoFile(t, "report.proto").Messages().ByName("Batch")
	fixture.Check(t, func(t *rapid.T) {
		batch, message := fixture.NetworkStream(t), dynamicpb.NewMessage(descriptor)
		data, err := schemas.MarshalBatch(batch)
		require.NoError(t, err)
		require.NoError(t, proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(data, message))
		data, err = proto.Marshal(message)
		require.NoError(t, err)
		decoded, err := schemas.UnmarshalBatch(data)
		require.NoError(t, err)
		require.Equal(t, batch, decoded)
	})

	message := dynamicpb.NewMessage(descriptor)
	require.NoError(t, protojson.Unmarshal([]byte(`{"version": 1, "labelling": {"source": "SOURCE_MACHINE", "time_to_trigger_us": 1000, "offset_db": 2,
		"hysteresis_db": 3, "max_gap_us": 4000, "a5": true, "threshold1_dbm": -50, "threshold2_dbm": -60}, "records": [
		{"kind": "KIND_A5", "ue": "u", "time_us": 7, "serving": "a", "target": "b"},
		{"kind": "KIND_REPORT", "ue": "u", "cells": [{"cell": "a", "rsrp": -8, "beams": [200], "beam_rsrp": [-9.5]}, {"cell": "b", "rsrp": -1, "whole_beam_rsrp": "AQI="}]}]}`), message))
	data, err := proto.Marshal(message)
	require.NoError(t, err)
	decoded, err := schemas.UnmarshalBatch(data)
	require.NoError(t, err)
	require.Equal(t, &schemas.Batch{
		Labelling: schemas.Labelling{
			Source: schemas.FromMachine, TimeToTrigger: time.Millisecond, OffsetDB: 2, HysteresisDB: 3, MaxGap: 4 * time.Millisecond, Event: schemas.Event{A5: true, Threshold1: -50, Threshold2: -60},
		},
		Records: []schemas.Record{{Kind: schemas.KindA5, UE: "u", Time: 7, Serving: "a", Target: "b"}, {Kind: schemas.KindReport, UE: "u", Cells: []schemas.Cell{
			{ID: "a", RSRP: -8, Beams: []int32{200}, BeamRSRP: []float32{-9.5}}, {ID: "b", RSRP: -1, Beams: []int32{0, 1}, BeamRSRP: []float32{-1, -2}},
		}}},
	}, decoded)
}

func TestRecordsMatchTheirJSONSchema(t *testing.T) {
	schema := jsonSchema(t, "record")
	fixture.Check(t, func(t *rapid.T) {
		for _, record := range fixture.NetworkStream(t).Records {
			data, err := conforms(t, schema, schemas.VersionedRecord{Version: schemas.Version, Record: record})
			require.NoError(t, err)
			var read schemas.VersionedRecord
			require.NoError(t, json.Unmarshal(data, &read))
			require.Equal(t, record, read.Record)
		}
	})
	_, err := conforms(t, schema, schemas.VersionedRecord{Version: schemas.Version, Record: fixture.Event(schemas.KindA3, "u", 0, "")})
	require.ErrorContains(t, err, "target")
	for want, record := range map[string]schemas.Record{
		"'ue'":        fixture.Report("", 0, "a", -80),
		"'offset_db'": {Kind: schemas.KindReport, UE: "u", Settings: &schemas.Settings{OffsetDB: new(float32(2))}},
		"'neighbour'": {Kind: schemas.KindSettings, Settings: &schemas.Settings{Allowed: new(true)}},
		"'serving'":   {Kind: schemas.KindSettings, Serving: "a", Settings: &schemas.Settings{}},
	} {
		require.Error(t, record.Validate())
		_, err = conforms(t, schema, schemas.VersionedRecord{Version: schemas.Version, Record: record})
		require.ErrorContains(t, err, want)
	}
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

func jsonTypes(schema *jsonschema.Schema) []string {
	if schema.Types == nil {
		return nil
	}
	return schema.Types.ToStrings()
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
			isNullable := slices.Contains(jsonTypes(schema.Properties[column.Name()]), "null")
			if field.Cardinality() == protoreflect.Repeated { // Protobuf cannot say that a list or a map is optional.
				require.Equal(t, column.Optional(), isNullable, column.Name())
			} else {
				require.Equal(t, column.Optional(), field.HasOptionalKeyword(), column.Name())
			}
			switch {
			case column.Leaf() || field.IsMap():
			case !field.IsList():
				compare(column, field.Message(), schema.Properties[column.Name()])
			case !column.Fields()[0].Fields()[0].Leaf():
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
