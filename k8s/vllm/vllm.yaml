# A StatefulSet gives each replica a name for SEARCH_O1_MODEL_URL, so that a job stays with its prefix cache.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: vllm}
spec:
  replicas: 1
  serviceName: vllm
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: vllm}}
  template:
    metadata: {labels: {app: vllm}}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {seccompProfile: {type: RuntimeDefault}}
      tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
      containers:
        - name: main
          image: vllm/vllm-openai:v0.32.0
          args: [Qwen/Qwen3.8-27B-FP8, --max-model-len, auto, --enable-prompt-tokens-details]
          env:
            - name: VLLM_API_KEY
              valueFrom: {secretKeyRef: {name: search-o1, key: SEARCH_O1_MODEL_API_KEY}}
            - name: HF_TOKEN
              valueFrom: {secretKeyRef: {name: search-o1, key: HF_TOKEN, optional: true}}
          ports: [{name: http, containerPort: 8000}]
          startupProbe:
            httpGet: {path: /health, port: http}
            failureThreshold: 720  # two hours, because the first start downloads the model
          readinessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: "4", memory: 32Gi, nvidia.com/gpu: "1"}
            limits: {memory: 64Gi, nvidia.com/gpu: "1"}
          volumeMounts:
            - {name: models, mountPath: /root/.cache}
            - {name: shm, mountPath: /dev/shm}
      volumes: [{name: shm, emptyDir: {medium: Memory, sizeLimit: 8Gi}}]
  volumeClaimTemplates:
    - metadata: {name: models}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 100Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: vllm}
spec:
  clusterIP: None
  selector: {app: vllm}
  ports: [{name: http, port: 8000}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: vllm}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: vllm}}}
