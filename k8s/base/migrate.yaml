apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  labels: {app: migrate, tier: setup}
spec:
  backoffLimit: 12  # Postgres may still be starting
  ttlSecondsAfterFinished: 300  # a Job cannot be changed, so it must be gone before the next release
  template:
    metadata: {labels: {app: migrate, tier: setup}}
    spec:
      restartPolicy: OnFailure
      containers:
        - name: main
          image: search-o1
          args: [migrate]
          env:
            - name: POSTGRES_PASSWORD
              valueFrom: {secretKeyRef: {name: search-o1, key: POSTGRES_PASSWORD}}
            - name: SEARCH_O1_DATABASE_URL
              value: postgresql://search_o1:$(POSTGRES_PASSWORD)@postgres:5432/search_o1
            - name: SEARCH_O1_API_KEY
              valueFrom: {secretKeyRef: {name: search-o1, key: SEARCH_O1_API_KEY}}
          securityContext: {readOnlyRootFilesystem: true}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
