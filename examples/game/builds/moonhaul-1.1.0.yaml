# The current build: Vehicle has changed, and Cargo is new.
apiVersion: stagecrew.dev/v1
kind: Build
metadata:
  name: moonhaul-1.1.0
spec:
  components:
    - {name: Cargo, hash: "8256128931918387110"}
    - {name: Movement, hash: "13092361711069643067"}
    - {name: Transform, hash: "4129733333961603576"}
    - {name: Vehicle, hash: "5293899987391064297"}
