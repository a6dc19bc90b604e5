# The NR part of the log that rrc-lte.yaml reads, with a row for each cell and for each of its beams:
#   time_s,log,kind,role,pci,ssb_index,rsrp_index
#   1767225600.25,nr,nr_report,serving,101,,57
#   1767225600.25,nr,nr_report,serving,101,3,58
time: time_s
where:
  log: nr                      # the LTE log repeats each of these messages
  kind: [nr_report, nr_reconfiguration_with_sync]
unit: nr-index

event: kind
events: {handover: nr_reconfiguration_with_sync}     # one that names the serving cell is no handover
target: pci

measurements:
  - cell: pci
    beam: ssb_index            # empty on the row of the cell's own level
    rsrp: rsrp_index
    serving_when: {role: serving}
