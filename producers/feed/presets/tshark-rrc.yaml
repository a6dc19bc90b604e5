# NR measurement reports and handover commands from `tshark -T json`, with or without
# --no-duplicate-keys. Each file is one UE. A cell is its PCI, as a report names no frequency.
each: |
  ._source.layers
  | .frame["frame.time_epoch"] as $time
  | def within($key): .. | objects | .[$key] | values;
    def level: first(within("nr-rrc.measQuantityResults.rsrp"), null);
    def cell: {
      pci: .["nr-rrc.physCellId"],
      rsrp: first(within("nr-rrc.resultsSSB_Cell_element"), null) | level,
      beams: [within("nr-rrc.ResultsPerSSB_Index_element") | {index: .["nr-rrc.ssb_Index"], rsrp: level}]
    };
    (within("nr-rrc.measResults_element")
      | [within("nr-rrc.measResultServingCell_element") | cell][:1] as $serving
      | {$time, serving: $serving[0].pci,
         cells: ($serving + [within("nr-rrc.measResultListNR_tree") | within("nr-rrc.MeasResultNR_element") | cell])}),
    (within("nr-rrc.reconfigurationWithSync_element") | first(within("nr-rrc.physCellId")) as $target | {$time, event: "handover", $target})
time: time
same_time: 5ms    # a message may be logged twice, bare and inside an LTE one, about 1 ms apart
serving: serving
event: event
target: target
unit: nr-index
measurements:
  - each: cells
    cell: pci
    rsrp: rsrp
    beams: {each: beams, beam: index, rsrp: rsrp}
    optional: true
