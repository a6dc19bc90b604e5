# UE measurement reports as the O-RAN Software Community's xApps take them.
each: ueMeasReport.ueMeasReportList
time: ueMeasReport.measTimeStampRf
ue: ue-id
serving: nrCellIdentity
measurements:
  - {cell: nrCellIdentity, rsrp: servingCellRfReport.rsrp}
  - {each: neighbourCellList, cell: nbCellIdentity, rsrp: nbCellRfReport.rsrp, optional: true}
