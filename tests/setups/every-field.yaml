# A sound set-up that uses every field, in both versions of the API.
apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata: {name: new}
spec:
  levels: [{nodeLabel: example.com/rack}, {nodeLabel: kubernetes.io/hostname}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: new}
spec:
  topologyName: new
  nodeLabels: {pool: a}
  nodeTaints: [{key: spot, value: "true", effect: NoSchedule, timeAdded: "2026-01-01T00:00:00Z"}]
  tolerations:
  - {key: gpu, operator: Equal, value: present, effect: NoExecute, tolerationSeconds: 60}
  - {operator: Exists}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata: {name: new}
spec:
  parentName: root
  fairSharing: {weight: 2}
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - name: new
      resources: [{name: cpu, nominalQuota: 8, borrowingLimit: 4, lendingLimit: "2"}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: new, labels: {team: a}, annotations: {owner: platform}}
spec:
  cohortName: new
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: default}
    matchExpressions: [{key: tier, operator: NotIn, values: [closed]}]
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - name: new
      resources: [{name: cpu, nominalQuota: 8, borrowingLimit: 4, lendingLimit: "2"}]
  queueingStrategy: BestEffortFIFO
  stopPolicy: None
  flavorFungibility: {whenCanBorrow: TryNextFlavor, whenCanPreempt: TryNextFlavor, preference: BorrowingOverPreemption}
  preemption:
    withinClusterQueue: LowerPriority
    reclaimWithinCohort: Any
    borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: 100}
  fairSharing: {weight: "0.5"}
  admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}
  admissionChecksStrategy:
    admissionChecks: [{name: new, onFlavors: [new]}]
  concurrentAdmissionPolicy:
    migration: {mode: TryPreferredFlavors, constraints: {lastAcceptableFlavorName: new}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: new, namespace: default}
spec: {clusterQueue: new, stopPolicy: None, fairSharing: {weight: 1}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata: {name: new}
value: 100
description: Urgent work
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata: {name: new}
spec:
  controllerName: kueue.x-k8s.io/provisioning-request
  parameters: {apiGroup: kueue.x-k8s.io, kind: ProvisioningRequestConfig, name: new}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ProvisioningRequestConfig
metadata: {name: new}
spec:
  provisioningClassName: check-capacity.autoscaling.x-k8s.io
  parameters: {ValidUntilSeconds: "60"}
  managedResources: [nvidia.com/gpu]
  retryStrategy: {backoffLimitCount: 2, backoffBaseSeconds: 60, backoffMaxSeconds: 600}
  podSetMergePolicy: IdenticalPodTemplates
  podSetUpdates:
    nodeSelector: [{key: example.com/request, valueFromProvisioningClassDetail: RequestKey}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: MultiKueueConfig
metadata: {name: new}
spec:
  clusters: [new]
  quotaManagement: Manual
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: MultiKueueCluster
metadata: {name: new}
spec:
  clusterSource:
    kubeConfig: {location: east, locationType: Secret}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: Topology
metadata: {name: old}
spec:
  levels: [{nodeLabel: example.com/rack}, {nodeLabel: kubernetes.io/hostname}]
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ResourceFlavor
metadata: {name: old}
spec:
  topologyName: old
  nodeLabels: {pool: a}
  nodeTaints: [{key: spot, value: "true", effect: NoSchedule, timeAdded: "2026-01-01T00:00:00Z"}]
  tolerations:
  - {key: gpu, operator: Equal, value: present, effect: NoExecute, tolerationSeconds: 60}
  - {operator: Exists}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: Cohort
metadata: {name: old}
spec:
  parentName: root
  fairSharing: {weight: 2}
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - name: old
      resources: [{name: cpu, nominalQuota: 8, borrowingLimit: 4, lendingLimit: "2"}]
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata: {name: old}
spec:
  cohort: old
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: default}
    matchExpressions: [{key: tier, operator: NotIn, values: [closed]}]
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - name: old
      resources: [{name: cpu, nominalQuota: 8, borrowingLimit: 4, lendingLimit: "2"}]
  queueingStrategy: BestEffortFIFO
  stopPolicy: None
  flavorFungibility: {whenCanBorrow: TryNextFlavor, whenCanPreempt: TryNextFlavor, preference: BorrowingOverPreemption}
  preemption:
    withinClusterQueue: LowerPriority
    reclaimWithinCohort: Any
    borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: 100}
  fairSharing: {weight: "0.5"}
  admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}
  admissionChecksStrategy:
    admissionChecks: [{name: old, onFlavors: [old]}]
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: LocalQueue
metadata: {name: old, namespace: default}
spec: {clusterQueue: old, stopPolicy: None, fairSharing: {weight: 1}}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: WorkloadPriorityClass
metadata: {name: old}
value: 100
description: Urgent work
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: AdmissionCheck
metadata: {name: old}
spec:
  controllerName: kueue.x-k8s.io/provisioning-request
  parameters: {apiGroup: kueue.x-k8s.io, kind: ProvisioningRequestConfig, name: old}
  retryDelayMinutes: 15
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ProvisioningRequestConfig
metadata: {name: old}
spec:
  provisioningClassName: check-capacity.autoscaling.x-k8s.io
  parameters: {ValidUntilSeconds: "60"}
  managedResources: [nvidia.com/gpu]
  retryStrategy: {backoffLimitCount: 2, backoffBaseSeconds: 60, backoffMaxSeconds: 600}
  podSetMergePolicy: IdenticalPodTemplates
  podSetUpdates:
    nodeSelector: [{key: example.com/request, valueFromProvisioningClassDetail: RequestKey}]
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: MultiKueueConfig
metadata: {name: old}
spec:
  clusters: [old]
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: MultiKueueCluster
metadata: {name: old}
spec:
  kubeConfig: {location: east, locationType: Secret}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: MultiKueueCluster
metadata: {name: profile}
spec:
  clusterSource:
    clusterProfileRef: {name: west}
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata: {name: plain}
spec:
  namespaceSelector: {}
  admissionChecks: [old]
  flavorFungibility: {whenCanBorrow: Borrow, whenCanPreempt: Preempt}
