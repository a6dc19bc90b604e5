# The paper's site with line of sight. It shows every field; other scenarios change some of them.
# Lengths are in metres, speeds in m/s, and angles in degrees anticlockwise from east (+x).

site_seed: 1                  # draws the surroundings; --seed draws the traffic

sites:                        # each may also have a height, and a gnb that it shares with others
  - x: 0
    y: 0
    cells: [{id: 1, bearing: 0}, {id: 2, bearing: 120}, {id: 3, bearing: 240}]
# layout: {grid: hexagonal, sites: 100, spacing: 500, jitter: 0.1}    # generates the sites instead

routes:                       # circle, streets or path. [a, b] is drawn for each UE
  - circle: {x: 0, y: 0, radius: [40, 60]}
    speed: 25

radio:
  environment: umi            # or uma
  line_of_sight: always       # never, or by-distance
  carrier_ghz: 28
  subcarrier_khz: 120
  resource_blocks: 66         # 100 MHz
  power_dbm: 30               # of each cell, before antenna gain
  ue_height: 1.5
  noise_figure_db: 10
  load: 1                     # the share of the time for which other cells interfere
  blockers: false
  body: none                  # portrait or landscape
  # range: 1250               # how far a site is heard: without limit, or 2.5 of a layout's spacings
  # grid_step: 1              # between the places at which the mean channel is computed
  antenna:
    rows: 8
    columns: 2
    downtilt: 0
    azimuths: [-40, 0, 40]
    elevations: [3, 11, 19, 27]

# second_carrier: {carrier_ghz: 3.5, power_dbm: 44}    # UEs report its cells, but are not served by them

measurement:
  ssb_period: 10ms
  error_db: 1
  average_beams: 1            # 1: a cell's level is its best beam's
  average_above_dbm: -156
  filter_coefficient: 4
  # filter_basis: 400ms       # the sample period that the coefficient is defined for. It follows carrier_ghz and ssb_period

report:
  period: 40ms
  # periods: [40ms, 120ms]    # instead of period: each UE draws one
  # events_only: 0.1          # the share of UEs that report only with an event
  # rsrq_and_sinr: true
  neighbours: 8
  beams: 64
  cell_quality: false         # true: also report the level that events use

event:
  kind: a3                    # or a5, with threshold1_dbm and threshold2_dbm
  offset_db: 3
  hysteresis_db: 1
  time_to_trigger: 40ms

# settings:                   # where cells and pairs depart from that event; the scenario region draws them
#   rows: [{cell: 1, time_to_trigger: 160ms}, {cell: 1, neighbour: 2, individual_offset_db: 2}]

handover:
  # The paper measured 15 to 35 ms in all, within a gNB and between two.
  intra_gnb: {decision: [4ms, 9ms], request: 500us, admission: [10ms, 25ms], acknowledgement: 500us}
  inter_gnb: {decision: [4ms, 7ms], request: [2ms, 5ms], admission: [7ms, 18ms], acknowledgement: [2ms, 5ms]}
  report: 2ms                 # over the air, up
  trigger: 5ms                # from a report at the gNB to its trigger, in lockstep
  command: 2ms                # over the air, down
  execution: 40ms
  reestablishment: 200ms
  ping_pong: 1s
  monitoring:
    qout_db: -8
    qin_db: -6
    # qout_window: 800ms      # both windows follow carrier_ghz and ssb_period
    # qin_window: 400ms
    n310: 1
    n311: 1
    t310: 1s
  conditional: {lead_db: 3, candidates: 2}
  contexts: 12                # how many UEs a cell can be prepared for at once, in a closed loop
