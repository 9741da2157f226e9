# Three daemons that share a PostgreSQL of yours. docs/running.md says how to make the three secrets.
# A StatefulSet gives each a lasting name, so that clients can choose by world; they keep nothing on disk.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: canplace
spec:
  replicas: 3
  serviceName: canplace
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels: { app.kubernetes.io/name: canplace }
  template:
    metadata:
      labels: { app.kubernetes.io/name: canplace }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9477" }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 7477
        fsGroup: 7477
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: canplace }
      containers:
        - name: canplaced
          image: canplace:0.1.0 # Built from deploy/container/Dockerfile; put your registry before it.
          env:
            - name: CANPLACED_DATA
              valueFrom:
                secretKeyRef: { name: canplace-database, key: url }
            - { name: CANPLACED_TOKEN_FILE, value: /etc/canplace/access/tokens }
            - { name: CANPLACED_TLS_CERT, value: /etc/canplace/tls/tls.crt }
            - { name: CANPLACED_TLS_KEY, value: /etc/canplace/tls/tls.key }
            # Keep these two in step with `resources`.
            - { name: CANPLACED_THREADS, value: "2" }
            - { name: CANPLACED_MAX_MEMORY, value: 3G }
          resources:
            requests: { cpu: "2", memory: 4Gi }
            limits: { memory: 4Gi }
          ports:
            - { name: rpc, containerPort: 7477 }
            - { name: http, containerPort: 9477 }
          startupProbe:
            httpGet: { path: /livez, port: http }
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: { path: /livez, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tokens, mountPath: /etc/canplace/access, readOnly: true }
            - { name: tls, mountPath: /etc/canplace/tls, readOnly: true }
      volumes:
        - name: tokens
          secret: { secretName: canplace-tokens, defaultMode: 0440 }
        - name: tls
          secret: { secretName: canplace-tls, defaultMode: 0440 }
---
# Names the daemons canplace-0.canplace and so on. The names outlast readiness: while the database is away no daemon
# is ready, yet each answers queries a while. Clients pass over one that does not answer.
apiVersion: v1
kind: Service
metadata:
  name: canplace
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: canplace }
  ports:
    - { name: rpc, port: 7477 }
---
# Any daemon that is ready, for tools and stock clients.
apiVersion: v1
kind: Service
metadata:
  name: canplace-any
spec:
  selector: { app.kubernetes.io/name: canplace }
  ports:
    - { name: rpc, port: 7477 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: canplace
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: canplace }
