# What they share is in kustomization.yaml.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: predictor}
spec:
  scaleTargetRef: {name: predictor}
  minReplicaCount: 2
  triggers: [{type: prometheus, metadata: {query: 'stage:eshop_workers:wanted{stage="predictor"}'}}]
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: processor}
spec:
  scaleTargetRef: {name: processor}
  minReplicaCount: 2
  triggers: [{type: prometheus, metadata: {query: 'stage:eshop_workers:wanted{stage="processor"}'}}]
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: archiver}
spec:
  scaleTargetRef: {name: archiver}
  minReplicaCount: 1
  triggers: [{type: prometheus, metadata: {query: 'stage:eshop_workers:wanted{stage="archiver"}'}}]
