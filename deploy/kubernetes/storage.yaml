# A patch for the Deployments that write or read files.
apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      containers:
        - name: stage
          env:
            - {name: DATA, valueFrom: {configMapKeyRef: {name: storage, key: DATA}}}
          # This replaces the list of stage.yaml.
          envFrom:
            - configMapRef: {name: eshop}
            - configMapRef: {name: storage}
            - secretRef: {name: storage, optional: true}
