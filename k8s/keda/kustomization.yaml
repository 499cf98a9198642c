apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [scalers.yaml, access.yaml]
configMapGenerator:
  - name: scaler-role
    files: [role.sql]
    options: {labels: {tier: setup}}
patches:
  - target: {kind: ScaledObject}
    patch: |-
      - {op: add, path: /spec/triggers/0/metadata/host, value: postgres.search-o1.svc}
      - {op: add, path: /spec/triggers/0/metadata/port, value: "5432"}
      - {op: add, path: /spec/triggers/0/metadata/dbName, value: search_o1}
      - {op: add, path: /spec/triggers/0/metadata/userName, value: search_o1_scaler}
      - {op: add, path: /spec/triggers/0/metadata/sslmode, value: disable}
