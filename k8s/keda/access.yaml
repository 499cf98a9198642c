apiVersion: batch/v1
kind: Job
metadata:
  name: scaler-role
  labels: {app: scaler-role, tier: setup}
spec:
  backoffLimit: 15  # it fails until `migrate` has made the tables
  ttlSecondsAfterFinished: 300
  template:
    metadata: {labels: {app: scaler-role, tier: setup}}
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 999, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: main
          image: postgres:18.6-bookworm
          command: [psql, --host, postgres, --username, search_o1, --file, /sql/role.sql]
          env:
            - name: PGPASSWORD
              valueFrom: {secretKeyRef: {name: search-o1, key: POSTGRES_PASSWORD}}
            - name: SCALER_PASSWORD
              valueFrom: {secretKeyRef: {name: search-o1, key: SCALER_PASSWORD}}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 128Mi}
          volumeMounts: [{name: sql, mountPath: /sql}]
      volumes: [{name: sql, configMap: {name: scaler-role}}]
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: postgres}
spec:
  secretTargetRef: [{parameter: password, name: search-o1, key: SCALER_PASSWORD}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: postgres-for-keda}
spec:
  podSelector: {matchLabels: {app: postgres}}
  policyTypes: [Ingress]
  ingress:
    - from: [namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: keda}}]
      ports: [port: 5432]
