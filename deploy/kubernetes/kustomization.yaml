# See docs/deployment.md. It needs a Secret, nats-token, and the two images where the cluster can pull them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: eshop
resources: [nats.yaml, stages.yaml]
patches:
  - {path: stage.yaml, target: {kind: Deployment}}
configMapGenerator:
  - {name: nats, files: [nats.conf]}
