# NR measurement reports and handover commands from `tshark -T json`, with or without
# --no-duplicate-keys. Each file is one UE. A cell is its PCI, as a report names no frequency.
#
# It follows the primary cell, or where the master is LTE (EN-DC), the primary cell of the NR leg. So it passes over:
# - what a UE only stores for later: conditional (TS 38.331 clause 5.3.5.13) and LTM candidates;
# - the secondary cell group of NR-DC, whose messages come within the master's, or as DL-DCCH messages of their own on SRB3.
each: |
  ._source.layers
  | .frame["frame.time_epoch"] as $time
  | def within($key): .. | objects | .[$key] | values;
    def passes($field): any(.[]; strings | test($field));
    def isCandidate: passes("condRRCReconfig|condReconfigurationToApply|ltm_Config");
    def isSecondary:
      passes("^nr-rrc.(mrdc_SecondaryCellGroup|ul_DCCH_MessageNR)")
      or passes("^nr-rrc.DL_DCCH_Message") and passes("^nr-rrc.secondaryCellGroup");
    def inForce($key):
      select(any(within($key); true)) | getpath(path(within($key)) | select(isCandidate or isSecondary | not));
    def level: first(within("nr-rrc.measQuantityResults.rsrp"), null);
    def cell: {
      pci: .["nr-rrc.physCellId"],
      rsrp: first(within("nr-rrc.resultsSSB_Cell_element"), null) | level,
      beams: [within("nr-rrc.ResultsPerSSB_Index_element") | {index: .["nr-rrc.ssb_Index"], rsrp: level}]
    };
    def primary:
      first((within("nr-rrc.MeasResultServMO_element") | select(.["nr-rrc.servCellId"]? == "0")), .)
      | first(within("nr-rrc.measResultServingCell_element"));
    (inForce("nr-rrc.measResults_element")
      | [primary | cell] as $serving
      | {$time, serving: $serving[0].pci,
         cells: ($serving + [within("nr-rrc.measResultListNR_tree") | within("nr-rrc.MeasResultNR_element") | cell])}),
    (inForce("nr-rrc.reconfigurationWithSync_element") | first(within("nr-rrc.physCellId")) as $target | {$time, event: "handover", $target})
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
