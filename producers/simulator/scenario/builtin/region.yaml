# A macro network of 300 cells whose settings differ, with a second carrier and UEs that report at their own rates.
# The radio is TR 38.901's urban macro (Table 7.2-1). Every event setting is a value that TS 38.331 allows.
base: paper-los

layout:
  grid: hexagonal             # or streets
  sites: 100                  # each its own gNB with three cells
  spacing: 500
  jitter: 0.15                # the furthest that a site is from its place on the grid, in spacings

routes:                       # streets without x and y cover the sites
  - {share: 3, speed: [8, 17], streets: {block: 250}}     # 30 to 60 km/h
  - {share: 1, speed: [17, 33], streets: {block: 1000}}   # 60 to 120 km/h

radio:
  environment: uma
  line_of_sight: never        # one path loss with shadowing, as in TR 36.839's macro cells
  carrier_ghz: 3.5
  subcarrier_khz: 30
  resource_blocks: 273        # 100 MHz
  power_dbm: 49
  noise_figure_db: 9
  load: 0.5
  grid_step: 4                # the channel's quickest feature in UMa decorrelates over 12 m
  antenna:                    # 8 SSBs, the most below 6 GHz
    rows: 8
    columns: 4
    azimuths: [-45, -15, 15, 45]
    elevations: [6, 14]

second_carrier:               # a low band, which is often the stronger
  carrier_ghz: 0.8
  subcarrier_khz: 15
  resource_blocks: 52         # 10 MHz
  power_dbm: 46
  share: 0.35                 # of the sites have it
  neighbours: 2
  antenna: {rows: 4, columns: 1, azimuths: [0], elevations: [8]}

measurement:
  ssb_period: 20ms

report:
  periods: [40ms, 120ms, 240ms, 480ms, 1s]    # each UE draws one
  events_only: 0.1            # the share of UEs that report only with an event
  neighbours: 4
  beams: 2
  cell_quality: true
  rsrq_and_sinr: true

event:                        # for the cells that have no settings of their own
  offset_db: 2
  hysteresis_db: 1
  time_to_trigger: 160ms

settings:
  random_cells:               # around the configuration sets of TR 36.839
    share: 0.8
    offset_db: [1, 2, 3]
    hysteresis_db: [0.5, 1, 2]
    time_to_trigger: [40ms, 80ms, 160ms, 256ms, 480ms]
  random_pairs:
    share: 0.2
    individual_offset_db: [-2, -1, 1, 2]

handover:                     # 40 ms on average
  intra_gnb: {decision: [7ms, 12ms], request: 500us, admission: [22ms, 37ms], acknowledgement: 500us}
  inter_gnb: {decision: [7ms, 10ms], request: [3ms, 6ms], admission: [17ms, 28ms], acknowledgement: [3ms, 6ms]}
