# LTE reports and handover commands in an RRC log that was flattened to a row for each cell, as from MobileInsight:
#   time_s,log,hdr_arfcn,kind,role,pci,arfcn,rsrp_index
#   1767225600.25,lte,850,lte_report,serving,101,850,40
#   1767225600.25,lte,850,lte_report,neighbour,202,,44
#   1767225600.31,lte,850,lte_handover_command,target,202,850,
time: time_s
where: {kind: [lte_report, lte_handover_command]}    # other rows are filtered, not rejected
unit: lte-index

event: kind
events: {handover: lte_handover_command}
target: [pci, arfcn]           # some handovers keep the PCI and change the frequency

measurements:
  # A report does not name a neighbour's frequency, so each is taken to be on the serving cell's.
  - cell: [pci, hdr_arfcn]
    rsrp: rsrp_index
    serving_when: {role: serving}
