apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: stagecrew-catalog
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: stagecrew-catalog}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: stagecrew-resolver
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: stagecrew-resolver}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: stagecrew-session
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: stagecrew-session}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: stagecrew-relay
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: stagecrew-relay}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: stagecrew-operator
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: stagecrew-operator}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: stagecrew-etcd
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: stagecrew-etcd}
