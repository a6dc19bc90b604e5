# A simulator's export with a column for each cell, as in the KIT handover traces:
#   time_s,cell_0,cell_1
#   0.01,-120.5,-101.25
# With no ue, each file is one UE. With no serving, eshop's event machine finds the handovers.
time: time_s
time_format: s                 # it counts from 0, so its size does not tell its unit
measurements:
  - rsrp: "cell_{cell}"        # the cell's id comes from the column's name
