# Prometheus rules for how many workers each stage of one namespace should have. See docs/deployment.md.
#
# Lag alone is no target. It is near zero while a stage keeps up, however narrowly, and grows without end once it does not.
# So CPU sets the number, at three workers for each busy core, and lag raises it by half. A worker that lags while it is
# idle waits for NATS or for storage, which more workers would not mend.
groups:
  - name: eshop-autoscaling
    interval: 15s
    rules:
      # Of two series with the same labels, 'or' takes the first. So 'a > b or b' is the greater, and 'a < b or b' the lesser.
      - record: instance:eshop_cpu_cores:rate2m
        expr: rate(process_cpu_seconds_total[2m]) * on (job, instance) group_left (stage) eshop_info
      - record: stage:eshop_workers:for_cpu
        expr: ceil(3 * sum by (stage) (instance:eshop_cpu_cores:rate2m))
      - record: stage:eshop_workers:for_lag
        expr: |
          ceil(1.5 * count by (stage) (eshop_info))
          and on (stage) (min_over_time(eshop_lag_seconds[1m]) > 1 and on (job, instance) instance:eshop_cpu_cores:rate2m > 1 / 3)
      - record: stage:eshop_workers:needed
        expr: stage:eshop_workers:for_lag > stage:eshop_workers:for_cpu or stage:eshop_workers:for_cpu
      - record: stage:eshop_workers:wanted
        expr: max by (stage) (eshop_namespace_partitions) < stage:eshop_workers:needed or stage:eshop_workers:needed
