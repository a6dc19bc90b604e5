package feed_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
)

// nest wraps JSON in an object for each key, the outermost first.
func nest(inner string, keys ...string) string {
	for _, key := range slices.Backward(keys) {
		inner = fmt.Sprintf("{%q:%s}", key, inner)
	}
	return inner
}

func TestTsharkFollowsOnlyThePrimaryCell(t *testing.T) {
	const downlink, master, secondary = "nr-rrc.DL_DCCH_Message_element", "nr-rrc.masterCellGroup_tree", "nr-rrc.secondaryCellGroup_tree"
	command := nest(`"2"`, "nr-rrc.reconfigurationWithSync_element", "nr-rrc.spCellConfigCommon_element", "nr-rrc.physCellId")
	servingCell := func(id, pci int) string {
		level := nest(`"66"`, "nr-rrc.resultsSSB_Cell_element", "nr-rrc.measQuantityResults.rsrp")
		return fmt.Sprintf(`{"nr-rrc.MeasResultServMO_element":{"nr-rrc.servCellId":"%d","nr-rrc.measResultServingCell_element":{"nr-rrc.physCellId":"%d","x":%s}}}`, id, pci, level)
	}
	frame := func(second int, message string) string {
		return fmt.Sprintf(`{"_source":{"layers":{"frame":{"frame.time_epoch":"%d"},"nr-rrc":%s}}}`+"\n", 1767225600+second, message)
	}
	first := frame(0, nest(servingCell(0, 1), "nr-rrc.measResults_element"))
	handover := []string{"trace@1000 handover >2"}
	for name, c := range map[string]struct {
		message string
		want    []string
	}{
		"a handover":               {nest(command, downlink, master), handover},
		"a change of EN-DC's cell": {nest(command, "lte-rrc.nr_SecondaryCellGroupConfig_r15_tree", secondary), handover},
		"a conditional candidate":  {nest(command, downlink, "nr-rrc.condRRCReconfig_r16_tree", master), nil},
		"one that LTE carries":     {nest(command, "lte-rrc.condReconfigurationToApply_r16_tree", secondary), nil},
		"a secondary cell":         {nest(command, downlink, "nr-rrc.mrdc_SecondaryCellGroup_tree", "nr-rrc.nr_SCG_tree", secondary), nil},
		"its change on SRB3":       {nest(command, downlink, secondary), nil},
		"its report":               {nest(servingCell(4, 7), "nr-rrc.ul_DCCH_MessageNR_tree", "nr-rrc.measResults_element"), nil},
		"a handover with a candidate": {
			nest(fmt.Sprintf(`{%q:%s,"nr-rrc.condRRCReconfig_r16_tree":{"nr-rrc.reconfigurationWithSync_element":{"nr-rrc.physCellId":"3"}}}`, master, command), downlink), handover,
		},
		"a report that lists another serving cell first": {
			nest(`{"Item 0":`+servingCell(4, 7)+`,"Item 1":`+servingCell(0, 1)+`}`, "nr-rrc.measResults_element"), []string{"trace@1000 report 1 1=-91"},
		},
	} {
		path := fixture.File(t, "trace.json", first+frame(1, c.message))
		want := append([]string{"trace@0 report 1 1=-91"}, c.want...)
		require.Equal(t, want, brief(mustRead(t, mapping(t, "tshark-rrc"), path).Records), name)
	}
}
