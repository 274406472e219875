# `kubectl get gamesessions`. While this API is registered and cannot answer, Kubernetes cannot finish
# deleting any namespace: hence a component that you may leave out, and two replicas.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
namespace: stagecrew-system
resources:
  - server.yaml
  - aggregation.yaml
