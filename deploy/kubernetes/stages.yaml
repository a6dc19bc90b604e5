# What the stages share is in stage.yaml and storage.yaml. Their ephemeral storage is for /tmp.
apiVersion: apps/v1
kind: Deployment
metadata: {name: router}
spec:
  replicas: 1
  selector: {matchLabels: {app: router}}
  template:
    metadata: {labels: {app: router}}
    spec:
      containers:
        - name: stage
          image: eshop
          args: [route]
          resources: {requests: {cpu: 500m, memory: 256Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: processor}
spec:
  replicas: 2
  selector: {matchLabels: {app: processor}}
  template:
    metadata: {labels: {app: processor}}
    spec:
      containers:
        - name: stage
          image: eshop
          args: [process, --out, $(DATA)/rows]
          resources: {requests: {cpu: 500m, memory: 1Gi, ephemeral-storage: 2Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: archiver}
spec:
  replicas: 1
  selector: {matchLabels: {app: archiver}}
  template:
    metadata: {labels: {app: archiver}}
    spec:
      containers:
        - name: stage
          image: eshop
          args: [archive, --out, $(DATA)/archive, --triggers, $(DATA)/triggers]
          resources: {requests: {cpu: 500m, memory: 512Mi, ephemeral-storage: 2Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: predictor}
spec:
  replicas: 2
  selector: {matchLabels: {app: predictor}}
  template:
    metadata: {labels: {app: predictor}}
    spec:
      containers:
        - name: stage
          image: eshop
          args: [predict]
          resources: {requests: {cpu: "1", memory: 1Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: trainer}
spec:
  replicas: 1
  selector: {matchLabels: {app: trainer}}
  template:
    metadata: {labels: {app: trainer}}
    spec:
      containers:
        - name: stage
          image: eshop-trainer
          args: [train, --follow, --data, $(DATA)/rows]
          resources: {requests: {cpu: "2", memory: 2Gi, ephemeral-storage: 8Gi}}
