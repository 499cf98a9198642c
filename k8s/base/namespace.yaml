apiVersion: v1
kind: Namespace
metadata:
  name: search-o1
  labels: {pod-security.kubernetes.io/enforce: baseline}
