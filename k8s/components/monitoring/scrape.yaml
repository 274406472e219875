apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: stagecrew
spec:
  selector:
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: Exists}
  podMetricsEndpoints:
    - port: metrics
