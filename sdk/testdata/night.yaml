apiVersion: stagecrew.dev/v1
kind: Pack
metadata: {name: night-1.0}
spec:
  name: night
  version: "1.0"
  tier: DLC
  experiences:
    - tag: Night
      guid: b0000000-0000-4000-8000-00000000000e
      attachTo: [Base]
      extends: [Race]
      stages: [{name: sky, kind: Load}]
  objectTypes:
    - name: flare
      channels: [{zone: 0, frequency: 1000, properties: [position]}]
