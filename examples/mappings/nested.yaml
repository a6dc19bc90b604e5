# A vendor's JSON with lists of UEs, cells and beams:
#   {"ts": 1767225600040, "ues": [{"imsi": "001010000000007", "cells": [
#     {"pci": 101, "arfcn": 2079167, "primary": true, "ssb": [{"index": 4, "rsrp": 76}]}]}]}
each: ues
time: ts                       # a report takes what it lacks from the objects around it
ue: imsi
unit: nr-index
measurements:
  - each: cells
    cell: [pci, arfcn]
    serving_when: {primary: true}
    beams: {each: ssb, beam: index, rsrp: rsrp}
