apiVersion: stagecrew.dev/v1
kind: Pack
metadata: {name: base-1.4.0}
spec:
  name: base
  version: 1.4.0
  mapExperiences: {Arena: Experience.Arena}
  experiences:
    - tag: Experience.Base
      guid: 0b8f6c1e-5d0a-4c57-9a43-2f1d7e6b9c10
      base: true
      defaultExperience: Experience.Arena
      children:
        - {tag: Experience.Arena}
        - {tag: Experience.Raid, displayName: Raid, description: Sold separately.}
    - tag: Experience.Arena
      guid: 7A1E33D04B6F4E0C8D52C9A1F07B6E21
      displayName: Arena
      description: Last one standing.
      optionalDependencies: [Experience.Night]
      compatibility: {game: {min: "1.4", max: "1.10"}}
      stages:
        - {name: maps, kind: LoadAssets, resources: [/Game/Maps/Arena]}
        - {name: rules, kind: SpawnRules, netExecution: ServerOnly, params: {teams: 2}}
        - {name: hud, kind: AddUIExtensions}
      data: [{class: Rules, name: ArenaRules, value: {scoreLimit: 20}}]
      payload: {music: arena_theme}
      fields: {roundSeconds: 300, ranked: true, gravity: 9.81}
