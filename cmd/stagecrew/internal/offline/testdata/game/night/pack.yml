apiVersion: stagecrew.dev/v1
kind: Pack
spec:
  name: night
  version: 2.0.0
  experiences:
    - {tag: Experience.Night, guid: 5d2c8b1a-9f63-4e07-b4a8-1c6e0d7f3b95, attachTo: [Experience.Base]}
