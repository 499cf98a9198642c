apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: to-vllm}
spec:
  podSelector:
    matchExpressions: [{key: app, operator: In, values: [reasoner, doc-reasoner]}]
  policyTypes: [Egress]
  egress:
    - to: [podSelector: {matchLabels: {app: vllm}}]
      ports: [port: 8000]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: vllm}
spec:
  podSelector: {matchLabels: {app: vllm}}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions: [{key: app, operator: In, values: [reasoner, doc-reasoner]}]
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
      ports: [port: 8000]
