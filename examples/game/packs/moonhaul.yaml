# The base game: a menu, two modes, and a listing for a third that is sold separately.
apiVersion: stagecrew.dev/v1
kind: Pack
metadata:
  name: moonhaul-1.1.0
spec:
  name: moonhaul
  version: 1.1.0
  mapExperiences:
    Crater: Experience.Salvage
    Highway: Experience.Convoy
  experiences:
    - tag: Experience.Base
      guid: 76da691e-0b3c-4ec4-81a1-fb9e3bd01305
      base: true
      displayName: Moonhaul
      defaultExperience: Experience.Menu
      children:
        - tag: Experience.Menu
        - tag: Experience.Salvage
        - tag: Experience.Convoy
        - tag: Experience.DeepCore
          displayName: Deep Core
          description: Drill below the crust. Sold separately.
      stages:
        - {name: core, kind: LoadAssets, resources: [/Game/Core]}
        - {name: controls, kind: AddInputMappings}
      data:
        - {class: Rules, name: DefaultRules, value: {gravity: 1.62, cratesToWin: 0}}

    - tag: Experience.Menu
      guid: cef145f4-de89-4f6e-b3a0-622f530d9f52
      displayName: Main Menu
      stages:
        - {name: menu, kind: AddUIExtensions, resources: [/Game/UI/Menu]}

    - tag: Experience.Salvage
      guid: 007c5c8c-88ef-4372-8658-5b4681607368
      displayName: Salvage
      description: Search the crater for lost cargo, on foot.
      stages:
        - {name: map, kind: LoadAssets, resources: [/Game/Maps/Crater, /Game/Props/Crate]}
        - {name: rules, kind: SpawnRules, netExecution: ServerOnly, params: {teams: 1}}
        - {name: hud, kind: AddUIExtensions, resources: [/Game/UI/Scanner]}
      data:
        - {class: Rules, name: SalvageRules, value: {gravity: 1.62, cratesToWin: 12}}
      payload: {music: dust_and_echoes}
      fields: {roundSeconds: 600}

    - tag: Experience.Convoy
      guid: 1d253dc8-793d-451e-842d-ad08fb7bd417
      displayName: Convoy
      description: Get the truck and its cargo across the plain.
      compatibility:
        game: {min: "1.0"}
      stages:
        - {name: map, kind: LoadAssets, resources: [/Game/Maps/Highway, /Game/Props/Crate, /Game/Vehicles/Truck]}
        - {name: rules, kind: SpawnRules, netExecution: ServerOnly, params: {teams: 2}}
        - {name: hud, kind: AddUIExtensions, resources: [/Game/UI/Dashboard]}
      data:
        - {class: Rules, name: ConvoyRules, value: {gravity: 1.62, cratesToWin: 3}}
      payload: {music: long_haul}
      fields: {roundSeconds: 300}

  objectTypes:
    - name: planet
      channels:
        - {zone: 0, frequency: 1, properties: [position, rotation, parent_id, name]}
    - name: vehicle
      channels:
        - zone: 0
          distance: 300
          frequency: 30
          lod: [{distance: 100, frequency: 30}, {distance: 300, frequency: 10}]
          properties: [position, rotation, parent_id, name, speed]
        - {zone: 1, distance: 50, frequency: 2, properties: [fuel]}
    - name: crate
      channels:
        - {zone: 0, distance: 100, frequency: 30, properties: [position, rotation, parent_id, name]}
        - {zone: 1, distance: 20, frequency: 2, properties: [contents]}
    - name: player
      priority: 2
      channels:
        - {zone: 0, distance: 200, frequency: 30, properties: [position, rotation, parent_id, name, stance]}
        - {zone: 1, frequency: 5, audience: Owner, properties: [oxygen]}
