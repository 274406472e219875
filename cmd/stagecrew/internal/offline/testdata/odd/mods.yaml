apiVersion: stagecrew.dev/v1
kind: Pack
spec:
  name: copycat
  version: 1.0.0
  experiences:
    - {tag: experience.raid, guid: a0000000-0000-4000-8000-000000000001, attachTo: [Experience.Base]}
    - {tag: Mod.Orphan, guid: a0000000-0000-4000-8000-000000000002, attachTo: [Mod.Gone]}
    - {tag: Mod.Orphan.Child, guid: a0000000-0000-4000-8000-000000000003, attachTo: [Mod.Orphan]}
    - {tag: Mod.Ping, guid: a0000000-0000-4000-8000-000000000004, attachTo: [Experience.Base], optionalDependencies: [Mod.Pong]}
    - {tag: Mod.Egg, guid: a0000000-0000-4000-8000-000000000005, attachTo: [Mod.Hen]}
---
apiVersion: stagecrew.dev/v1
kind: Pack
spec:
  name: hostile
  version: 1.0.0
  experiences:
    - {tag: Mod.Pong, guid: b0000000-0000-4000-8000-000000000001, attachTo: [Experience.Base], optionalDependencies: [Mod.Ping]}
    - {tag: Mod.Hen, guid: b0000000-0000-4000-8000-000000000002, attachTo: [Mod.Egg]}
    - {tag: 'Mod.Slash\', guid: b0000000-0000-4000-8000-000000000003, attachTo: [Experience.Base], displayName: "\e[2J\"]; x -> y\n\u009b&lt;\\"}
