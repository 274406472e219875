# Spreads each workload's replicas over nodes and zones. matchLabelKeys narrows the selector to the pod's own workload.
- op: add
  path: /spec/template/spec/topologySpreadConstraints
  value:
    - topologyKey: kubernetes.io/hostname
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector: {}
      matchLabelKeys: [app.kubernetes.io/name]
    - topologyKey: topology.kubernetes.io/zone
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector: {}
      matchLabelKeys: [app.kubernetes.io/name]
