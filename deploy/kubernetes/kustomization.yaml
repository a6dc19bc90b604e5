# See docs/deployment.md. It needs the Secret nats-token, the ConfigMap storage, and the two images where the cluster can pull them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: eshop
resources: [nats.yaml, stages.yaml]
patches:
  - {path: stage.yaml, target: {kind: Deployment}}
  - {path: storage.yaml, target: {kind: Deployment, name: processor|archiver|trainer}}
configMapGenerator:
  - {name: nats, files: [nats.conf]}
  # Any flag's variable can go here, such as ESHOP_PARTITIONS.
  - name: eshop
    literals:
      - ESHOP_NATS=nats://nats-0.nats:4222,nats://nats-1.nats:4222,nats://nats-2.nats:4222
      - ESHOP_NATS_TOKEN_FILE=/etc/eshop/token
      - ESHOP_METRICS=0.0.0.0:9090
      - ESHOP_LOG=json
      # A new pod that takes over a backlog must count as ready, or the rollout that would end the backlog could not go on.
      - ESHOP_MAX_LAG=8760h
