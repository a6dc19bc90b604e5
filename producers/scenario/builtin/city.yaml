# Seven sites over a street grid, after the FR2 settings of TR 38.744.
base: paper-los

sites:                        # 200 m apart, each its own gNB with three cells
  - {x: 0, y: 0}
  - {x: 200, y: 0}
  - {x: 100, y: 173}
  - {x: -100, y: 173}
  - {x: -200, y: 0}
  - {x: -100, y: -173}
  - {x: 100, y: -173}

routes:
  - streets: {x: [-250, 250], y: [-250, 250], block: 100}
    speed: [8, 25]

radio:
  line_of_sight: by-distance
  carrier_ghz: 30
  power_dbm: 40
  blockers: true

measurement:
  ssb_period: 20ms

report:
  period: 80ms
  neighbours: 4
  beams: 4

event:
  offset_db: 2
  time_to_trigger: 320ms

handover:                     # 40 ms on average
  intra_gnb: {decision: [7ms, 12ms], request: 500us, admission: [22ms, 37ms], acknowledgement: 500us}
  inter_gnb: {decision: [7ms, 10ms], request: [3ms, 6ms], admission: [17ms, 28ms], acknowledgement: [3ms, 6ms]}
