# A patch for every Deployment.
apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  minReadySeconds: 10 # time to take partitions over, or to refuse its peers' settings
  strategy: {rollingUpdate: {maxUnavailable: 0}}
  template:
    metadata:
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9090"}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: stage
          envFrom: [{configMapRef: {name: eshop}}]
          ports: [{name: metrics, containerPort: 9090}]
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 2}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: token, mountPath: /etc/eshop, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: token, secret: {secretName: nats-token}}
        - {name: scratch, emptyDir: {}}
