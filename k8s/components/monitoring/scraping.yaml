apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: fieldcast
spec:
  selector:
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [source, stage, sink, monitor, api]}
  podMetricsEndpoints:
    - port: monitor
      interval: 30s
      relabelings:
        - {sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_name], targetLabel: service}
        - {targetLabel: job, replacement: fieldcast}
