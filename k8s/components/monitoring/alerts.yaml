# docs/runbook.md says what to do about each. Without the Prometheus Operator, `spec` is a plain rule file.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: stagecrew
spec:
  groups:
    - name: stagecrew
      rules:
        - alert: StagecrewServiceDown
          expr: >-
            absent(up{namespace="stagecrew-system", container="catalog"} == 1)
            or absent(up{namespace="stagecrew-system", container="resolver"} == 1)
            or absent(up{namespace="stagecrew-system", container="session"} == 1)
            or absent(up{namespace="stagecrew-system", container="relay"} == 1)
          for: 2m
          labels: {severity: critical}
          annotations: {summary: "One of the four services has no running replica."}
        - alert: StagecrewCallsFailing
          expr: >-
            sum by (grpc_service) (rate(grpc_server_handled_total{grpc_service=~"stagecrew.*", grpc_type="unary", grpc_code=~"Unavailable|Internal|Unknown|DeadlineExceeded"}[5m]))
            / sum by (grpc_service) (rate(grpc_server_handled_total{grpc_service=~"stagecrew.*", grpc_type="unary"}[5m])) > 0.05
          for: 5m
          labels: {severity: critical}
          annotations: {summary: "{{ $value | humanizePercentage }} of calls to {{ $labels.grpc_service }} fail."}
        - alert: StagecrewRelayCutOff
          expr: stagecrew_relay_following == 0
          for: 2m
          labels: {severity: warning}
          annotations: {summary: "{{ $labels.pod }} cannot reach the session service. Its matches go on, but it admits nobody new."}
        - alert: StagecrewRelaySlow
          expr: histogram_quantile(0.99, sum by (le, pod) (rate(stagecrew_relay_batch_seconds_bucket[5m]))) > 0.03
          for: 10m
          labels: {severity: warning}
          annotations: {summary: "{{ $labels.pod }} takes about a whole tick over some batches."}
        - alert: StagecrewSessionsOrphaned
          expr: max(stagecrew_session_sessions{state="orphaned"}) > 5 + 0.1 * max(stagecrew_session_sessions{state="held"})
          for: 3m
          labels: {severity: warning}
          annotations: {summary: "{{ $value }} sessions have lost their game server."}
        - alert: StagecrewPanics
          expr: increase(stagecrew_relay_panics_total[15m]) > 0 or increase(stagecrew_session_panics_total[15m]) > 0
          labels: {severity: warning}
          annotations: {summary: "{{ $labels.pod }} contained a panic to one session. Its log says where."}
        - alert: StagecrewContentStuck
          expr: rate(controller_runtime_reconcile_errors_total{namespace="stagecrew-system"}[5m]) > 0
          for: 15m
          labels: {severity: warning}
          annotations: {summary: "The operator cannot bring some {{ $labels.controller }} into the catalog."}
        - alert: StagecrewEtcdNoLeader
          expr: etcd_server_has_leader{namespace="stagecrew-system"} == 0
          for: 1m
          labels: {severity: critical}
          annotations: {summary: "{{ $labels.pod }} has no leader."}
        - alert: StagecrewEtcdQuotaFilling
          expr: etcd_mvcc_db_total_size_in_bytes{namespace="stagecrew-system"} / etcd_server_quota_backend_bytes > 0.8
          for: 5m
          labels: {severity: warning}
          annotations: {summary: "{{ $labels.pod }} has used {{ $value | humanizePercentage }} of its quota."}
