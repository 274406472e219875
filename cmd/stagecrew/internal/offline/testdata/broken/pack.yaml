apiVersion: stagecrew.dev/v1
kind: Pack
metadata: {name: broken, namepsace: moon}
spec:
  name: broken
  version: 1.10
  experiences:
    - tag: Mod.A
      gid: 11111111111111111111111111111111
      attachTo: Experience.Base
      stages:
        - {kind: Spawn, netExecution: Server}
        - {name: second}
    - tag: mod.a
      guid: not-a-guid
      fields: {y: 1, steamId: 76561198000000001}
