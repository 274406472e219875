apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: stagecrew-catalog
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: stagecrew-catalog}
  minReplicas: 2
  maxReplicas: 4
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: stagecrew-resolver
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: stagecrew-resolver}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: stagecrew-session
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: stagecrew-session}
  minReplicas: 2
  maxReplicas: 6
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: stagecrew-relay
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: stagecrew-relay}
  minReplicas: 2
  maxReplicas: 4 # no more than there are relay Services in public.yaml
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
  behavior:
    # Each relay that goes moves its sessions, and their players resync.
    scaleDown:
      stabilizationWindowSeconds: 1800
      policies:
        - {type: Pods, value: 1, periodSeconds: 600}
