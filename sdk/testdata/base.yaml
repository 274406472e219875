apiVersion: stagecrew.dev/v1
kind: Pack
metadata: {name: base-1.0}
spec:
  name: base
  version: "1.0"
  experiences:
    - tag: Base
      guid: b0000000-0000-4000-8000-00000000000a
      base: true
      defaultExperience: Menu
      children: [{tag: Menu}, {tag: Arena}, {tag: Race}, {tag: Raid, displayName: The Raid}]
      stages:
        - {name: core, kind: Load, resources: [engine]}
        - {name: clock, kind: Load, restartOnSwitch: true}
        - {name: keys, kind: AddInputMappings}
        - {name: admin, kind: Load, netExecution: ServerOnly}
      data: [{class: Rules, name: Default, value: {limit: 1}}]
    - tag: Menu
      guid: b0000000-0000-4000-8000-00000000000b
    - tag: Arena
      guid: b0000000-0000-4000-8000-00000000000c
      stages:
        - {name: pit, kind: Load, resources: [pit, crowd]}
        - {name: teams, kind: Load, params: {count: 2}}
      data: [{class: Rules, name: Arena, value: {limit: 20}}]
      payload: {music: drums}
      fields: {roundSeconds: 3000000}
    - tag: Race
      guid: b0000000-0000-4000-8000-00000000000d
      stages:
        - {name: track, kind: Load, resources: [crowd, track]}
        - {name: cars, kind: Load}
  objectTypes:
    - name: thing
      channels:
        - {zone: 0, distance: 100, frequency: 1000, properties: [position, label]}
        - {zone: 1, frequency: 1000, audience: Team, properties: [plan]}
