# Two web servers and two workers that share no volume. See docs/machines.md for the secrets that they need.
apiVersion: v1
kind: ConfigMap
metadata:
  name: countersign
data:
  COUNTERSIGN_ORIGIN: https://approvals.example.org
  COUNTERSIGN_STATE_URL: s3://countersign/state
  COUNTERSIGN_STATE_ENDPOINT: https://s3.example.org
  COUNTERSIGN_STATE_REGION: us-east-1
---
apiVersion: v1
kind: Service
metadata:
  name: countersign
spec:
  selector: { app.kubernetes.io/name: countersign, app.kubernetes.io/component: web }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: countersign-web
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: countersign, app.kubernetes.io/component: web }
  template:
    metadata:
      labels: { app.kubernetes.io/name: countersign, app.kubernetes.io/component: web }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 900
        fsGroup: 900
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: web
          image: countersign # built from deploy/Dockerfile, in your own registry
          args: [serve, --host, 0.0.0.0]
          envFrom:
            - configMapRef: { name: countersign }
            - secretRef: { name: countersign-environment }
          ports:
            - { name: http, containerPort: 8000 }
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
              httpHeaders: # as the proxy sends them
                - { name: Host, value: approvals.example.org }
                - { name: X-Forwarded-Proto, value: https }
            timeoutSeconds: 5
          livenessProbe:
            tcpSocket: { port: http }
            initialDelaySeconds: 60
          resources:
            requests: { cpu: 250m, memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /var/lib/countersign }
            - { name: keys, mountPath: /var/lib/countersign/secrets, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: data, emptyDir: {} }
        - { name: keys, secret: { secretName: countersign-keys, defaultMode: 288 } } # 0440
        - { name: tmp, emptyDir: {} }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: countersign-worker
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: countersign, app.kubernetes.io/component: worker }
  template:
    metadata:
      labels: { app.kubernetes.io/name: countersign, app.kubernetes.io/component: worker }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 900
        fsGroup: 900
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: countersign # built from deploy/Dockerfile, in your own registry
          args: [worker]
          envFrom:
            - configMapRef: { name: countersign }
            - secretRef: { name: countersign-environment }
          env:
            - { name: COUNTERSIGN_EXECUTORS_FILE, value: /etc/countersign/executors/executors.yaml }
          resources:
            requests: { cpu: 250m, memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /var/lib/countersign }
            - { name: keys, mountPath: /var/lib/countersign/secrets, readOnly: true }
            - { name: tmp, mountPath: /tmp }
            - { name: executors, mountPath: /etc/countersign/executors, readOnly: true }
      volumes:
        - { name: data, emptyDir: {} }
        - { name: keys, secret: { secretName: countersign-keys, defaultMode: 288 } } # 0440
        - { name: tmp, emptyDir: {} }
        - { name: executors, secret: { secretName: countersign-executors, defaultMode: 288 } }
