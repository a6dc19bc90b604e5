# Prometheus alert rules for one namespace. See docs/deployment.md.
# Each names its stages, so that a shadow predictor, whose triggers reach nobody, neither raises an alert nor hides one.
groups:
  - name: eshop
    rules:
      - alert: EshopPredictorDown
        expr: absent(eshop_partitions{stage="predictor"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No predictor is running, so no handover is being prepared.
          description: Handovers still happen, only more slowly. Start 'eshop predict' with --metrics, or read why it stopped in its log.

      - alert: EshopPartitionsUnserved
        expr: sum by (stage) (eshop_partitions{stage=~"predictor|processor|archiver"}) < max by (stage) (eshop_namespace_partitions)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.stage }} serves only {{ $value }} of its partitions.
          description: The UEs of the others are waiting. 'eshop status' shows each partition's worker.

      - alert: EshopTriggersLate
        expr: max by (stage) (eshop_lag_seconds{stage=~"predictor|router"}) > 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.stage }} is {{ $value | humanizeDuration }} behind, so triggers come too late to be of use.
          description: Give it more CPU, or start more predictors.

      - alert: EshopFilesLate
        expr: max by (stage) (eshop_lag_seconds{stage=~"processor|archiver"}) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.stage }} is {{ $value | humanizeDuration }} behind.
          description: Start more of it. Once the report stream is full, producers wait for it, and triggers stop.

      # A worker often finds a gap as it starts, before its first scrape. The second half of each of these rules is for that.
      - alert: EshopInputLost
        expr: |
          sum by (stage) (
            increase(eshop_gaps_total{stage!="shadow"}[15m]) > 0
            or (eshop_gaps_total{stage!="shadow"} > 0 unless eshop_gaps_total offset 15m)
          )
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.stage }} has found that some of its input was lost.
          description: "'eshop tail rejects --all' says where, under the reason 'gap'."

      - alert: EshopTriggersNotArchived
        expr: |
          sum(
            increase(eshop_trigger_gaps_total[15m]) > 0
            or (eshop_trigger_gaps_total > 0 unless eshop_trigger_gaps_total offset 15m)
          )
        labels: {severity: warning}
        annotations:
          summary: Some triggers were lost before they were archived.
          description: Scores of that time from the archive will be too low. 'eshop tail rejects --all' says where, under the reason 'gap'.

      # A few handovers say little, so it takes a hundred.
      - alert: EshopSeldomReady
        expr: |
          sum(increase(eshop_preparations_total{stage="predictor", outcome="used"}[10m]))
          / (sum(increase(eshop_handovers_total{stage="predictor"}[10m])) >= 100)
          < 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Only {{ $value | humanizePercentage }} of handovers found their target cell prepared.
          description: Run 'eshop inspect' on a sample of the feed, and check that its settings are still the network's.

      - alert: EshopModelSetAside
        expr: max(eshop_guard_fallbacks{stage="predictor", scope="network"}) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The model did worse than the rule, which has taken over everywhere.
          description: Triggers are still sent. Train a model on recent rows, and promote it.

      - alert: EshopModelSetAsideLocally
        expr: max by (scope) (eshop_guard_fallbacks{stage="predictor", scope=~"cell|pair"}) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: The rule has taken over from the model in {{ $value }} places, each a {{ $labels.scope }}.
          description: Triggers are still sent. Something may have changed at those sites; see 'eshop status'.
