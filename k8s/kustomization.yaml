# It needs the secret `search-o1`; see docs/operations.md.
namespace: search-o1
resources: [base]
components:
  - vllm  # or outside-model
  - keda  # leave it out to set replicas by hand
images:
  - name: search-o1
    newName: registry.example.com/search-o1  # where you pushed it
    newTag: 0.1.0
configMapGenerator:
  # Any setting that is not a secret. Every service reads this one map, so all agree on the window.
  - name: settings
    literals:
      - SEARCH_O1_MODEL_URL=http://vllm-0.vllm:8000/v1
      - SEARCH_O1_MAX_ACTIVE_JOBS=128
      - SEARCH_O1_SEARXNG_URL=http://searxng:8080
