# The launch build.
apiVersion: stagecrew.dev/v1
kind: Build
metadata:
  name: moonhaul-1.0.0
spec:
  components:
    - {name: Movement, hash: "13092361711069643067"}
    - {name: Transform, hash: "4129733333961603576"}
    - {name: Vehicle, hash: "66212279419921828"}
