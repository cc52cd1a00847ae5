# A small queue of its own, in its own namespace. Before Kueue 0.15, replace v1beta2 with v1beta1.
apiVersion: v1
kind: Namespace
metadata:
  name: kueue-board-sample
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: kueue-board-sample
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: kueue-board-sample
spec:
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: kueue-board-sample
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - name: kueue-board-sample
          resources:
            - {name: cpu, nominalQuota: 300m}
            - {name: memory, nominalQuota: 256Mi}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: sample
  namespace: kueue-board-sample
spec:
  clusterQueue: kueue-board-sample
