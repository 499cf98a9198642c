# Lets the two reasoners reach a model at a public address. One at a private address needs a policy of its own.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: NetworkPolicy, name: to-public}
    patch: |-
      - {op: add, path: /spec/podSelector/matchExpressions/0/values/-, value: reasoner}
      - {op: add, path: /spec/podSelector/matchExpressions/0/values/-, value: doc-reasoner}
