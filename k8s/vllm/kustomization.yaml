apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [vllm.yaml, network.yaml]
patches:
  # It downloads its weights.
  - target: {kind: NetworkPolicy, name: to-public}
    patch: |-
      - {op: add, path: /spec/podSelector/matchExpressions/0/values/-, value: vllm}
