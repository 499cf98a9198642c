apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: gateway}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: gateway}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: reasoner}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: reasoner}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: searcher}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: searcher}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: page-reader}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: page-reader}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: doc-reasoner}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: doc-reasoner}}}
