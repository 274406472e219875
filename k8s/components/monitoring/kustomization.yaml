# Scraping and alerts for the Prometheus Operator, and a dashboard for Grafana's sidecar to find.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
namespace: stagecrew-system
resources:
  - scrape.yaml
  - alerts.yaml
configMapGenerator:
  - name: stagecrew-dashboard
    files: [stagecrew.json=dashboard.json]
    options:
      disableNameSuffixHash: true
      labels: {grafana_dashboard: "1"}
