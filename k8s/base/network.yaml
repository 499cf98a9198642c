# Nothing gets in or out, except DNS and what the later policies allow.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: default-deny}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}
          podSelector: {matchLabels: {k8s-app: kube-dns}}
      ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
---
# Webhooks, search providers and pages.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: to-public}
spec:
  podSelector:
    matchExpressions: [{key: app, operator: In, values: [gateway, searcher, page-reader, searxng]}]
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except:
              - 0.0.0.0/8
              - 10.0.0.0/8
              - 100.64.0.0/10
              - 127.0.0.0/8
              - 169.254.0.0/16
              - 172.16.0.0/12
              - 192.0.0.0/24
              - 192.168.0.0/16
              - 198.18.0.0/15
              - 224.0.0.0/3
        - ipBlock:
            cidr: 2000::/3
            except: ["2001::/23", "2002::/16"]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: to-postgres}
spec:
  podSelector:
    matchExpressions: [{key: tier, operator: In, values: [gateway, worker, setup]}]
  policyTypes: [Egress]
  egress:
    - to: [podSelector: {matchLabels: {app: postgres}}]
      ports: [port: 5432]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: postgres}
spec:
  podSelector: {matchLabels: {app: postgres}}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions: [{key: tier, operator: In, values: [gateway, worker, setup]}]
      ports: [port: 5432]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: services}
spec:
  podSelector:
    matchExpressions: [{key: tier, operator: In, values: [gateway, worker]}]
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}]
      ports: [port: 9100]
  egress:
    - to: [podSelector: {matchLabels: {app: redis}}]
      ports: [port: 6379]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: redis}
spec:
  podSelector: {matchLabels: {app: redis}}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions: [{key: tier, operator: In, values: [gateway, worker]}]
      ports: [port: 6379]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: gateway}
spec:
  podSelector: {matchLabels: {app: gateway}}
  policyTypes: [Ingress]
  ingress: [ports: [port: 8080]]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: to-searxng}
spec:
  podSelector: {matchLabels: {app: searcher}}
  policyTypes: [Egress]
  egress:
    - to: [podSelector: {matchLabels: {app: searxng}}]
      ports: [port: 8080]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: searxng}
spec:
  podSelector: {matchLabels: {app: searxng}}
  policyTypes: [Ingress]
  ingress:
    - from: [podSelector: {matchLabels: {app: searcher}}]
      ports: [port: 8080]
