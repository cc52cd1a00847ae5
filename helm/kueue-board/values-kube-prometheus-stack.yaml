# For `helm install kube-prometheus-stack … --namespace monitoring`. Change both names if yours differ.
# The stack's own values need the Infinity plugin. Before version 11 of Grafana's chart, a space replaces the @:
#   grafana:
#     plugins: [yesoreyeram-infinity-datasource@3.11.1]
grafana:
  datasource:
    namespace: monitoring # Its sidecar finds data sources only in its own namespace; dashboards, in any.
networkPolicy:
  prometheusNamespace: monitoring
serviceMonitor:
  enabled: true
  labels:
    release: kube-prometheus-stack # Its Prometheus selects by the stack's release name.
prometheusRule:
  enabled: true
  labels:
    release: kube-prometheus-stack
