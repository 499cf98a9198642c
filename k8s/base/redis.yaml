# It saves nothing: the sweeper sends every lost message again.
apiVersion: apps/v1
kind: Deployment
metadata: {name: redis}
spec:
  strategy: {type: Recreate}  # two at once would split the queues
  selector: {matchLabels: {app: redis}}
  template:
    metadata: {labels: {app: redis}}
    spec:
      securityContext: {runAsUser: 999, runAsGroup: 999}
      containers:
        - name: main
          image: redis:8.10.0
          # Cached pages expire and queues do not, so only the caches are evicted.
          args:
            [redis-server, --save, "", --maxmemory, 1gb, --maxmemory-policy, volatile-lru, --requirepass, $(REDISCLI_AUTH)]
          env:
            - name: REDISCLI_AUTH
              valueFrom: {secretKeyRef: {name: search-o1, key: REDIS_PASSWORD}}
          ports: [{name: redis, containerPort: 6379}]
          readinessProbe: &ping
            exec: {command: [redis-cli, -e, ping]}
            timeoutSeconds: 5
          livenessProbe: *ping
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {memory: 2Gi}
---
apiVersion: v1
kind: Service
metadata: {name: redis}
spec:
  selector: {app: redis}
  ports: [{name: redis, port: 6379}]
