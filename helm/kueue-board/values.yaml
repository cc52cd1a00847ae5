image:
  # The only required value. No image is published: `make deploy` builds, pushes and sets it (docs/install.md).
  repository: ""
  # Defaults to the chart's appVersion.
  tag: ""
  # sha256:…; wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

nameOverride: ""
fullnameOverride: ""
# Added to every object.
commonLabels: {}

# Each replica watches the cluster itself. They agree about the past only if they share history.postgresql.
replicaCount: 1
podDisruptionBudget:
  enabled: false
  maxUnavailable: 1

# The record of past runs, behind usage, the timeline, start estimates and replay (docs/history.md).
history:
  # auto: a volume for one replica where the cluster is seen to have a default StorageClass, and else an emptyDir,
  # which ends with its Pod. Or choose volume, emptyDir or none. `helm template` and Argo CD see no StorageClass.
  storage: auto
  days: 400
  volume:
    # Either of these two makes auto a volume.
    storageClassName: ""
    existingClaim: ""
    size: 5Gi
  # One record for any number of replicas, in place of the storage above.
  postgresql:
    # A Secret in the release's namespace with postgresql://USER:PASSWORD@HOST/DATABASE.
    existingSecret: ""
    existingSecretKey: url
    # Or the URL itself, of which the chart makes a Secret.
    url: ""

auth:
  # token: one bearer token sees everything. kubernetes: each caller sees what its own RBAC allows. none: open to all.
  mode: token
  # Mode token: a Secret in the release's namespace that holds the token. Without it the chart makes up a token and
  # keeps it across upgrades, which needs a cluster to look it up in: set this under Argo CD and `helm template`.
  existingSecret: ""
  existingSecretKey: token
  # Another header that may carry the token. X-Id-Token when grafana.datasource.credential is forward.
  tokenHeader: ""
  # Mode kubernetes: admit only tokens that were issued for one of these audiences. The tokens that the chart makes for
  # Grafana and Prometheus have the API server's.
  tokenAudiences: []

tls:
  # A kubernetes.io/tls Secret, valid for SERVICE.NAMESPACE.svc. With it the service speaks HTTPS.
  existingSecret: ""
  # The issuing CA in PEM, unless Grafana and Prometheus trust it already: --set-file tls.caCert=ca.crt
  caCert: ""

rbac:
  create: true
  # What the service may read:
  #   cluster             Kueue's objects, Jobs, Pods, Events, LimitRanges and ResourceQuotas everywhere; Namespaces and Nodes;
  #                       the one ConfigMap with Kueue's configuration
  #   namespaces          the same inside rbac.namespaces only, through Roles
  #   cluster-queue-view  ClusterQueues and their pending lists
  #   local-queue-view    LocalQueues, their pending lists, and Namespaces
  scope: cluster
  # Scope namespaces: which ones. Defaults to the release's.
  namespaces: []
  # Scope namespaces: also read the cluster-scoped kinds (ClusterQueues, flavors, Nodes…), which quota figures need.
  clusterObjects: false
serviceAccount:
  create: true
  # Defaults to the release's full name.
  name: ""
  annotations: {}

config:
  # Label or annotation keys that name a Job's user. Empty means `user`.
  userLabels: []
  # Export what each user holds. Users set that label, so they decide how many series it makes.
  metricsByUser: false
  # Resources that count as whole GPUs. Empty keeps the service's own list.
  gpuResources: []
  # Nodes' capacity and the requests of all Pods: auto, always or never. Empty means auto, which reads the Pods only
  # where a ClusterQueue has a topology or an extended resource.
  nodeCapacity: ""
  # The ConfigMap with Kueue's configuration. Empty means kueue-manager-config; Kueue's chart names it after its release.
  kueueConfigMap: ""
  # Kueue's namespace, which must exist: the rights to its ConfigMap, Lease and Pods are then Roles there. Empty means
  # kueue-system, and rights to the ConfigMap and the Lease by name in any namespace.
  kueueNamespace: ""
  # Kueue's release, such as "0.19.2", in quotes. Empty means what its Pods, its ConfigMap or its API show.
  kueueVersion: ""
  logLevel: info
  # "::" on an IPv6 cluster.
  host: 0.0.0.0
extraArgs: []
extraEnv: []

service:
  type: ClusterIP
  port: 8080
  annotations: {}

ingress:
  enabled: false
  className: ""
  host: ""
  # The Secret with the host's certificate. Tokens cross this Ingress, so leave it empty only where TLS is set elsewhere.
  tlsSecret: ""
  annotations: {}

networkPolicy:
  enabled: false
  # NetworkPolicy peers that may connect. Defaults to the namespaces of the release, the data source, the
  # ServiceMonitor and Prometheus. With an Ingress, list them yourself and include its controller.
  from: []
  # Where Prometheus runs, if that is none of the others. On OpenShift: openshift-user-workload-monitoring.
  prometheusNamespace: ""
  # NetworkPolicy egress rules. Empty leaves egress open; the service needs only the API server.
  egress: []

grafana:
  # sidecar: a Secret and ConfigMaps for the sidecars of Grafana's chart. operator: objects for grafana-operator.
  provisioner: sidecar
  datasource:
    enabled: true
    # Provisioner sidecar: Grafana updates a data source of this name in place, which needs the same uid.
    name: Kueue
    # The dashboards select this uid by default.
    uid: kueue
    # Provisioner sidecar: delete the data source of this name each time that Grafana reads the file, which resets its
    # permissions. Turn it on for one upgrade, to change the uid or to take over a data source that was made by hand.
    recreate: false
    # Grafana's namespace. Defaults to the release's.
    namespace: ""
    labels:
      grafana_datasource: "1"
    annotations: {}
    # Defaults to the Service's address. Set it for a Grafana outside the cluster.
    url: ""
    # Provisioner sidecar: the Grafana organisation.
    orgId: 1
    # Where Grafana gets its token:
    #   secret   from a Secret: written into the data source (sidecar), or referred to (operator)
    #   env      from the variable envName in Grafana's environment (sidecar only)
    #   forward  it forwards the signed-in user's own ID token (auth.mode kubernetes only)
    #   auto     secret where that can work, else env
    credential: auto
    envName: KUEUE_BOARD_TOKEN
    # A Secret of yours in the data source's namespace that holds Grafana's token, in place of the chart's choice.
    existingSecret: ""
    existingSecretKey: token
  dashboards:
    enabled: true
    # Defaults to the release's.
    namespace: ""
    labels:
      grafana_dashboard: "1"
    annotations: {}
    # The sidecar heeds it only with sidecar.dashboards.folderAnnotation=grafana_folder.
    folder: Kueue
  operator:
    # Labels of the Grafana objects to provision; empty selects all. The operator does not let it change later.
    instanceSelector:
      matchLabels: {}
    allowCrossNamespaceImport: false
    # The Infinity version that the operator installs. Set it to "" for an external Grafana, where it cannot.
    pluginVersion: 3.11.1

serviceMonitor:
  enabled: false
  # Defaults to the release's.
  namespace: ""
  labels: {}
  annotations: {}
  interval: 30s
  # Defaults to Prometheus's own.
  scrapeTimeout: ""
  relabelings: []
  metricRelabelings: []
  # A Secret of yours in the ServiceMonitor's namespace that holds Prometheus's token, in place of the chart's choice.
  existingSecret: ""
  existingSecretKey: token

prometheusRule:
  enabled: false
  # Defaults to the release's.
  namespace: ""
  labels: {}
  annotations: {}
  # Names of alerts to leave out.
  disabledAlerts: []
  # Added to every alert, for routing.
  alertLabels: {}
  # Where your people can read docs/alerts.md. Each alert's runbook_url is this address with the alert's anchor.
  runbookURL: ""
  thresholds:
    # KueueWorkloadWaitsLong.
    longWaitHours: 12
    # KueueGPUsIdleWhileJobsWait, as a share of a flavor's GPUs.
    idleGPUPercent: 10
  # By an alert's name: how long it must hold before it fires, such as KueueQueueLeftStopped: 1d.
  for: {}
  # By an alert's name: its severity.
  severity: {}

# Memory grows with the number of Workloads.
resources:
  requests:
    cpu: 100m
    memory: 256Mi
  limits:
    memory: 1Gi
# The image runs as user 65532. None is fixed here, so that OpenShift can assign its own.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
