# Scales the stages with KEDA, by the number that rules.yaml records. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [scalers.yaml]
patches:
  # Each 'kubectl apply' would otherwise undo the scaling.
  - target: {kind: Deployment, name: predictor|processor|archiver}
    patch: "- {op: remove, path: /spec/replicas}"
  - target: {kind: ScaledObject}
    patch: |
      - {op: add, path: /spec/triggers/0/metadata/serverAddress, value: "http://prometheus-server.monitoring"}
      # The query gives the number of pods. An AverageValue counts pods whether or not they are ready.
      - {op: add, path: /spec/triggers/0/metricType, value: AverageValue}
      - {op: add, path: /spec/triggers/0/metadata/threshold, value: "1"}
      # Without metrics, the number stays as it is.
      - {op: add, path: /spec/triggers/0/metadata/ignoreNullValues, value: "false"}
      # The rules keep it to the namespace's partitions.
      - {op: add, path: /spec/maxReplicaCount, value: 1024}
      # Each change moves partitions, whose rebuilding takes CPU too.
      - op: add
        path: /spec/advanced
        value:
          horizontalPodAutoscalerConfig:
            behavior:
              scaleUp: {stabilizationWindowSeconds: 30, policies: [{type: Percent, value: 100, periodSeconds: 120}]}
              scaleDown: {stabilizationWindowSeconds: 600, policies: [{type: Percent, value: 25, periodSeconds: 120}]}
