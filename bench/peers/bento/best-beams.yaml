# JSON reports from JetStream to Parquet, with each cell's best beam. It makes no labels.
http: {enabled: false}
metrics: {none: {}}
logger: {level: warn}

input:
  broker:
    inputs:
      - nats_jetstream:
          urls: ["${URL}"]
          subject: ${SUBJECT}
          durable: ${CONSUMER}
          max_ack_pending: 20000
          ack_wait: 5m
    batching: {count: 5000, period: 1s}

pipeline:
  processors:
    # In these reports a cell's level is its best beam's, which saves finding the greatest.
    - mapping: |
        root = if this.cells == null { deleted() } else {
          {
            "ue": this.ue,
            "time": this.time,
            "serving": this.serving,
            "cells": this.cells.map_each(cell -> {
              "cell": cell.cell, "rsrp": cell.rsrp, "beam": cell.beams.index(cell.beam_rsrp.find(cell.rsrp))
            })
          }
        }
    - parquet_encode:
        default_compression: zstd
        schema:
          - {name: ue, type: UTF8}
          - {name: time, type: UTF8}
          - {name: serving, type: UTF8}
          - name: cells
            repeated: true
            fields: [{name: cell, type: UTF8}, {name: rsrp, type: DOUBLE}, {name: beam, type: INT64}]

output:
  file:
    path: ${OUT}/${! uuid_v4() }.parquet
    codec: all-bytes
