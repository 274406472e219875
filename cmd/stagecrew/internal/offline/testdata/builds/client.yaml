apiVersion: stagecrew.dev/v1
kind: Build
metadata: {name: client-1.3.0}
spec:
  components:
    - {name: Transform, hash: "9040145519601860505"}
    - {name: Health, hash: "187836583594149976"}
    - {name: Jetpack, hash: "0"}
