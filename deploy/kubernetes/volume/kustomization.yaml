# Mounts the claim 'data' at /data, for a cluster that keeps its files on a shared volume. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment, name: processor|archiver|trainer}
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: any}
      spec:
        template:
          spec:
            containers:
              - name: stage
                volumeMounts: [{name: data, mountPath: /data}]
            volumes:
              - {name: data, persistentVolumeClaim: {claimName: data}}
