# A DLC that joins Salvage whenever it runs. The base game never names it.
apiVersion: stagecrew.dev/v1
kind: Pack
metadata:
  name: nightfall-1.0.0
spec:
  name: nightfall
  version: 1.0.0
  tier: DLC
  experiences:
    - tag: Experience.Nightfall
      guid: 96dc312a-3bbe-4da7-9667-beaa3e647fb2
      displayName: Nightfall
      description: The sun sets on the crater.
      attachTo: [Experience.Base]
      extends: [Experience.Salvage]
      stages:
        - {name: sky, kind: LoadAssets, resources: [/Nightfall/Sky]}
      data:
        - {class: Rules, name: NightRules, value: {gravity: 1.62, cratesToWin: 8}}
  objectTypes:
    - name: flare
      channels:
        - {zone: 0, distance: 1000, frequency: 5, properties: [position, rotation, parent_id, colour]}
