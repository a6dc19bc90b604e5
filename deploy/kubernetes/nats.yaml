apiVersion: v1
kind: Service
metadata: {name: nats}
spec:
  clusterIP: None
  publishNotReadyAddresses: true # the nodes must find each other to become ready
  selector: {app: nats}
  ports:
    - {name: clients, port: 4222}
    - {name: peers, port: 6222}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: nats}
spec:
  serviceName: nats
  replicas: 3
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: nats}}
  template:
    metadata: {labels: {app: nats}}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: nats}}}
      containers:
        - name: nats
          image: nats:2.15-alpine
          args: [--config, /etc/nats/nats.conf]
          env: # the server parses each value as it does its file, so text is in quotes
            - {name: NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: SECRET, valueFrom: {secretKeyRef: {name: nats-token, key: token}}}
            - {name: TOKEN, value: '"$(SECRET)"'}
            - {name: CLIENTS, value: '"0.0.0.0:4222"'}
            - {name: PEERS, value: '"0.0.0.0:6222"'}
            - {name: MONITORING, value: '"0.0.0.0:8222"'}
            - {name: STORE, value: '"/data"'}
            - {name: ROUTE_0, value: '"nats://peer:$(SECRET)@nats-0.nats:6222"'}
            - {name: ROUTE_1, value: '"nats://peer:$(SECRET)@nats-1.nats:6222"'}
            - {name: ROUTE_2, value: '"nats://peer:$(SECRET)@nats-2.nats:6222"'}
          readinessProbe: {httpGet: {path: /healthz, port: 8222}}
          livenessProbe: {httpGet: {path: "/healthz?js-enabled-only=true", port: 8222}, initialDelaySeconds: 300}
          lifecycle: {preStop: {exec: {command: [nats-server, --signal, ldm=1]}}}
          resources: {requests: {cpu: "1", memory: 1Gi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: config, mountPath: /etc/nats}
            - {name: store, mountPath: /data}
      volumes:
        - {name: config, configMap: {name: nats}}
  volumeClaimTemplates:
    - metadata: {name: store}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 50Gi}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: nats}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: nats}}
