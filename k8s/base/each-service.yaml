apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    metadata:
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9100"}
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {}
          matchLabelKeys: [app]
      containers:
        - name: main
          image: search-o1
          envFrom: [configMapRef: {name: settings}]
          env:
            - name: POSTGRES_PASSWORD
              valueFrom: {secretKeyRef: {name: search-o1, key: POSTGRES_PASSWORD}}
            - name: REDIS_PASSWORD
              valueFrom: {secretKeyRef: {name: search-o1, key: REDIS_PASSWORD}}
            - name: SEARCH_O1_DATABASE_URL
              value: postgresql://search_o1:$(POSTGRES_PASSWORD)@postgres:5432/search_o1
            - name: SEARCH_O1_REDIS_URL
              value: redis://:$(REDIS_PASSWORD)@redis:6379/0
            - name: SEARCH_O1_METRICS_PORT
              value: "9100"
          ports: [{name: metrics, containerPort: 9100}]
          securityContext: {readOnlyRootFilesystem: true}
          volumeMounts: [{name: tmp, mountPath: /tmp}]
      volumes: [{name: tmp, emptyDir: {}}]
