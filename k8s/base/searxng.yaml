apiVersion: apps/v1
kind: Deployment
metadata: {name: searxng}
spec:
  selector: {matchLabels: {app: searxng}}
  template:
    metadata: {labels: {app: searxng}}
    spec:
      securityContext: {runAsUser: 977, runAsGroup: 977}
      containers:
        - name: main
          image: searxng/searxng:2026.11.5-3e95f6cd2
          env:
            - name: SEARXNG_SECRET
              valueFrom: {secretKeyRef: {name: search-o1, key: SEARXNG_SECRET}}
            - name: GRANIAN_BLOCKING_THREADS  # searches at once
              value: "32"
          ports: [{name: http, containerPort: 8080}]
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          livenessProbe:
            tcpSocket: {port: http}
            initialDelaySeconds: 60
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          volumeMounts: [{name: settings, mountPath: /etc/searxng}]
      volumes: [{name: settings, configMap: {name: searxng}}]
---
apiVersion: v1
kind: Service
metadata: {name: searxng}
spec:
  selector: {app: searxng}
  ports: [{name: http, port: 8080}]
