# `localhost` is the name under which the CLI, the console and etcdctl arrive through kubectl port-forward.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: stagecrew-catalog
spec:
  secretName: stagecrew-catalog-tls
  issuerRef: {name: stagecrew}
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  usages: [digital signature, server auth]
  dnsNames:
    - stagecrew-catalog.stagecrew-system.svc
    - localhost
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: stagecrew-resolver
spec:
  secretName: stagecrew-resolver-tls
  issuerRef: {name: stagecrew}
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  usages: [digital signature, server auth]
  dnsNames:
    - stagecrew-resolver.stagecrew-system.svc
    - localhost
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: stagecrew-session
spec:
  secretName: stagecrew-session-tls
  issuerRef: {name: stagecrew}
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  usages: [digital signature, server auth]
  dnsNames:
    - stagecrew-session.stagecrew-system.svc
    - localhost
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: stagecrew-relay
spec:
  secretName: stagecrew-relay-tls
  issuerRef: {name: stagecrew}
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  usages: [digital signature, server auth]
  dnsNames:
    - "*.stagecrew-relay.stagecrew-system.svc"
    - localhost
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: stagecrew-gamesessions
spec:
  secretName: stagecrew-gamesessions-tls
  issuerRef: {name: stagecrew}
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  usages: [digital signature, server auth]
  dnsNames:
    - stagecrew-gamesessions.stagecrew-system.svc
---
# The operator serves nothing over TLS. It needs the ca.crt that comes with a certificate.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: stagecrew-operator
spec:
  secretName: stagecrew-operator-tls
  issuerRef: {name: stagecrew}
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  usages: [digital signature, client auth]
  commonName: stagecrew-operator
---
# A member checks that a peer's address is one that a name in its certificate resolves to.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: stagecrew-etcd
spec:
  secretName: stagecrew-etcd-tls
  issuerRef: {name: stagecrew-etcd}
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  usages: [digital signature, server auth, client auth]
  dnsNames:
    - stagecrew-etcd.stagecrew-system.svc
    - "*.stagecrew-etcd.stagecrew-system.svc"
    - localhost
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: stagecrew-etcd-client
spec:
  secretName: stagecrew-etcd-client
  issuerRef: {name: stagecrew-etcd}
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  usages: [digital signature, client auth]
  commonName: stagecrew
---
# Only the private key is used: it signs tickets.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: stagecrew-signing-key
spec:
  secretName: stagecrew-signing-key
  issuerRef: {name: stagecrew-self-signed}
  commonName: stagecrew-tickets
  duration: 87600h
  privateKey: {algorithm: Ed25519, encoding: PKCS8, rotationPolicy: Never}
