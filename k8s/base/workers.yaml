# each-service.yaml adds the image and the settings, and each-worker.yaml the probes.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: reasoner
  labels: {app: reasoner, tier: worker}
spec:
  selector: {matchLabels: {app: reasoner}}
  template:
    metadata: {labels: {app: reasoner, tier: worker}}
    spec:
      containers:
        - name: main
          args: [serve, reasoner, --host, 0.0.0.0]
          env:
            - name: SEARCH_O1_MODEL_API_KEY
              valueFrom: {secretKeyRef: {name: search-o1, key: SEARCH_O1_MODEL_API_KEY, optional: true}}
            - name: SEARCH_O1_READER_MODEL_API_KEY
              valueFrom: {secretKeyRef: {name: search-o1, key: SEARCH_O1_READER_MODEL_API_KEY, optional: true}}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: searcher
  labels: {app: searcher, tier: worker}
spec:
  selector: {matchLabels: {app: searcher}}
  template:
    metadata: {labels: {app: searcher, tier: worker}}
    spec:
      containers:
        - name: main
          args: [serve, searcher, --host, 0.0.0.0]
          env:
            - name: SEARCH_O1_BING_API_KEY
              valueFrom: {secretKeyRef: {name: search-o1, key: SEARCH_O1_BING_API_KEY, optional: true}}
            - name: SEARCH_O1_BRAVE_API_KEY
              valueFrom: {secretKeyRef: {name: search-o1, key: SEARCH_O1_BRAVE_API_KEY, optional: true}}
            - name: SEARCH_O1_EXA_API_KEY
              valueFrom: {secretKeyRef: {name: search-o1, key: SEARCH_O1_EXA_API_KEY, optional: true}}
            - name: SEARCH_O1_SERPER_API_KEY
              valueFrom: {secretKeyRef: {name: search-o1, key: SEARCH_O1_SERPER_API_KEY, optional: true}}
            - name: SEARCH_O1_TAVILY_API_KEY
              valueFrom: {secretKeyRef: {name: search-o1, key: SEARCH_O1_TAVILY_API_KEY, optional: true}}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: page-reader
  labels: {app: page-reader, tier: worker}
spec:
  selector: {matchLabels: {app: page-reader}}
  template:
    metadata: {labels: {app: page-reader, tier: worker}}
    spec:
      containers:
        - name: main
          args: [serve, page-reader, --host, 0.0.0.0]
          env:
            - name: SEARCH_O1_JINA_API_KEY
              valueFrom: {secretKeyRef: {name: search-o1, key: SEARCH_O1_JINA_API_KEY, optional: true}}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: doc-reasoner
  labels: {app: doc-reasoner, tier: worker}
spec:
  selector: {matchLabels: {app: doc-reasoner}}
  template:
    metadata: {labels: {app: doc-reasoner, tier: worker}}
    spec:
      containers:
        - name: main
          args: [serve, doc-reasoner, --host, 0.0.0.0]
          env:
            - name: SEARCH_O1_MODEL_API_KEY
              valueFrom: {secretKeyRef: {name: search-o1, key: SEARCH_O1_MODEL_API_KEY, optional: true}}
            - name: SEARCH_O1_READER_MODEL_API_KEY
              valueFrom: {secretKeyRef: {name: search-o1, key: SEARCH_O1_READER_MODEL_API_KEY, optional: true}}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
