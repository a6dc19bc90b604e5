package eshop_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/internal/snapshot"
	"eshop/predictor"
	"eshop/predictor/policy"
	"eshop/processors/episodes"
	"eshop/processors/labels"
)

// fill gives every exported field under the value one that is not zero.
func fill(value reflect.Value, count *int) {
	*count++
	switch value.Kind() {
	case reflect.Struct:
		for i := range value.NumField() {
			if value.Type().Field(i).IsExported() {
				fill(value.Field(i), count)
			}
		}
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fill(value.Elem(), count)
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 2, 2))
		fill(value.Index(0), count)
		fill(value.Index(1), count)
	case reflect.String:
		value.SetString(strings.Repeat("x", *count))
	case reflect.Bool:
		value.SetBool(true)
	default:
		value.Set(reflect.ValueOf(1 + *count%250).Convert(value.Type()))
	}
}

func requireEveryFieldKept[S any](t *testing.T, open func() *episodes.Table[S]) {
	table, ue := open(), new(episodes.UE[S])
	fill(reflect.ValueOf(ue).Elem(), new(0))
	table.Live[ue.ID] = ue
	data, err := table.Snapshot()
	require.NoError(t, err)
	restored := open()
	require.NoError(t, restored.Restore(data))
	require.Equal(t, table.Live, restored.Live)
	for size := len(data) - 1; !snapshot.IsGob(data[:size]); size-- {
		require.Error(t, open().Restore(data[:size]))
	}
}

func TestASnapshotHasEveryFieldAndNoticesBeingCut(t *testing.T) {
	requireEveryFieldKept(t, func() *episodes.Table[labels.Episode] { return labels.New(0).Table })
	requireEveryFieldKept(t, func() *episodes.Table[predictor.Episode] {
		return predictor.NewStage(predictor.ByRule(policy.DefaultRule())).Table
	})
}

// Version 1 is gob, which silently drops a field that has since been renamed.
func TestTheFieldsOfVersionOneKeepTheirNames(t *testing.T) {
	const handover = "From Handover.T0 Handover.A3 Handover.Target Handover.Event.A5 Handover.Event.Threshold1 Handover.Event.Threshold2"
	labeller, predicting := reflect.TypeFor[episodes.UE[labels.Episode]](), reflect.TypeFor[predictor.Episode]()
	for _, c := range []struct {
		root          reflect.Type
		under, fields string
	}{
		{reflect.TypeFor[episodes.Departure](), "", "UE Last"},
		{labeller, "", "ID Labelling.Source Labelling.Event Labelling.TimeToTrigger Labelling.OffsetDB Labelling.HysteresisDB Labelling.MaxGap"},
		{labeller, "Tracker.", "Pace.Interval Pace.Latest Pace.Begun Serving Last LastReport LastA3 LastHandover Previous Machine.Serving Machine.Repeat"},
		{labeller, "Tracker.Machine.Watches.", "Cell RSRP Triggered Timing Since Deadline"},
		{labeller, "Tracker.Awaited.", handover},
		{labeller, "State.", "UE Start Waiting Newest Unsettled Handovers.After Handovers.Handover.From"},
		{predicting, "Memory.Holds.", "Last Leaving Quiet Held.UE Held.Target Held.Begin Held.End"},
		{predicting, "Memory.Trend.", "Serving Time Margin Slope"},
		{predicting, "", "Grid.Slot Grid.Stepped Grid.Serving Grid.Begun History.Data History.Count"},
	} {
		for path := range strings.FieldsSeq(c.fields) {
			at := c.root
			for name := range strings.SplitSeq(c.under+path, ".") {
				if at.Kind() != reflect.Struct {
					at = at.Elem()
				}
				field, exists := at.FieldByName(name)
				require.True(t, exists, "%s%s", c.under, path)
				at = field.Type
			}
		}
	}
}
