# Workers scale on the steps that they could take now. Jobs outside the window and steps that wait out an outage do not
# count, because another replica would do nothing for them.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: reasoner}
spec:
  scaleTargetRef: {name: reasoner}
  minReplicaCount: 2
  maxReplicaCount: 8
  triggers:
    - type: postgresql
      authenticationRef: {name: postgres}
      metadata:
        query: SELECT count(*) FROM steps WHERE stage = 'reason' AND phase <> 'resting'
        targetQueryValue: "192"  # of its 256 threads
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: searcher}
spec:
  scaleTargetRef: {name: searcher}
  minReplicaCount: 2
  maxReplicaCount: 8
  triggers:
    - type: postgresql
      authenticationRef: {name: postgres}
      metadata:
        query: SELECT count(*) FROM steps WHERE stage = 'search' AND phase <> 'resting'
        targetQueryValue: "64"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: page-reader}
spec:
  scaleTargetRef: {name: page-reader}
  minReplicaCount: 2
  maxReplicaCount: 8
  triggers:
    - type: postgresql
      authenticationRef: {name: postgres}
      metadata:
        query: SELECT count(*) FROM steps WHERE stage = 'read' AND phase <> 'resting'
        targetQueryValue: "16"  # ten pages each, and parsing is bound by the CPU
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: doc-reasoner}
spec:
  scaleTargetRef: {name: doc-reasoner}
  minReplicaCount: 2
  maxReplicaCount: 8
  triggers:
    - type: postgresql
      authenticationRef: {name: postgres}
      metadata:
        query: SELECT count(*) FROM steps WHERE stage = 'refine' AND phase <> 'resting'
        targetQueryValue: "192"
---
# A job sent alone has a client waiting on the gateway, even while it is queued.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: gateway}
spec:
  scaleTargetRef: {name: gateway}
  minReplicaCount: 2
  maxReplicaCount: 8
  triggers:
    - type: postgresql
      authenticationRef: {name: postgres}
      metadata:
        query: >-
          SELECT count(*) + (SELECT count(*) FROM steps) FROM jobs WHERE status = 'queued' AND batch_id IS NULL
        targetQueryValue: "1000"
