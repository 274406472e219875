apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: stagecrew-self-signed
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: stagecrew-ca
spec:
  secretName: stagecrew-ca
  issuerRef: {name: stagecrew-self-signed}
  isCA: true
  commonName: stagecrew-ca
  duration: 87600h
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: stagecrew
spec:
  ca: {secretName: stagecrew-ca}
---
# etcd admits whoever its CA has signed, so it has a CA of its own.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: stagecrew-etcd-ca
spec:
  secretName: stagecrew-etcd-ca
  issuerRef: {name: stagecrew-self-signed}
  isCA: true
  commonName: stagecrew-etcd-ca
  duration: 87600h
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: stagecrew-etcd
spec:
  ca: {secretName: stagecrew-etcd-ca}
