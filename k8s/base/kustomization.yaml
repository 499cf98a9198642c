resources:
  - namespace.yaml
  - gateway.yaml
  - workers.yaml
  - migrate.yaml
  - postgres.yaml
  - redis.yaml
  - searxng.yaml
  - budgets.yaml
  - network.yaml
  - ../../deploy/searxng
patches:
  - path: each-pod.yaml
    target: {kind: Deployment|StatefulSet|Job}
  - path: each-service.yaml
    target: {kind: Deployment, labelSelector: "tier in (gateway, worker)"}
  - path: each-worker.yaml
    target: {kind: Deployment, labelSelector: tier=worker}
