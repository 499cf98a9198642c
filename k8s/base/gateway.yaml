# each-service.yaml adds the image, the settings and /tmp.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
  labels: {app: gateway, tier: gateway}
spec:
  selector: {matchLabels: {app: gateway}}
  template:
    metadata: {labels: {app: gateway, tier: gateway}}
    spec:
      containers:
        - name: main
          args: [serve, gateway, --host, 0.0.0.0, --port, "8080"]
          ports: [{name: http, containerPort: 8080}]
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 6
          lifecycle:
            preStop: {sleep: {seconds: 5}}  # until the Service has stopped sending requests here
          resources:
            # Indexing an upload takes up to 1 GiB of memory, and five times its size in /tmp.
            requests: {cpu: 250m, memory: 256Mi, ephemeral-storage: 3Gi}
            limits: {memory: 3Gi}
---
apiVersion: v1
kind: Service
metadata: {name: gateway}
spec:
  selector: {app: gateway}
  ports: [{name: http, port: 8080, targetPort: http}]
