apiVersion: stagecrew.dev/v1
kind: Build
metadata: {name: server-1.4.0}
spec:
  components:
    - {name: Transform, hash: "9040145519601860505"}
    - {name: Health, hash: "16000827216892782665"}
    - {name: Shield, hash: "0"}
