# A mod that extends nothing, so a player who has it can join any server.
apiVersion: stagecrew.dev/v1
kind: Pack
metadata:
  name: photo-mode-0.3.0
spec:
  name: photo-mode
  version: 0.3.0
  experiences:
    - tag: Mod.PhotoMode
      guid: cbca0879-de71-4c92-b33d-e6fbae49723b
      displayName: Photo Mode
      description: A free camera, with filters.
      attachTo: [Experience.Base]
      optionalDependencies: [Experience.Nightfall]
      stages:
        - {name: camera, kind: AddUIExtensions, resources: [/PhotoMode/Camera]}
