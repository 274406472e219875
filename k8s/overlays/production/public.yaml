# What players reach. kustomization.yaml fills in DOMAIN.
# Browsers need a public issuer here; a game that ships the CA's certificate does not.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: stagecrew-public
spec:
  secretName: stagecrew-public-tls
  issuerRef: {name: stagecrew}
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  usages: [digital signature, server auth]
  dnsNames:
    - "*.DOMAIN"
---
apiVersion: v1
kind: Service
metadata:
  name: stagecrew-session-public
  labels:
    app.kubernetes.io/component: public
  annotations:
    external-dns.alpha.kubernetes.io/hostname: stagecrew-session.DOMAIN
spec:
  type: LoadBalancer
  selector:
    app.kubernetes.io/name: stagecrew-session
  ports:
    - {name: grpc, port: 7400}
    - {name: http, port: 7401}
---
# A session lives on one relay, so each needs an address: one Service for each replica that may exist.
apiVersion: v1
kind: Service
metadata:
  name: stagecrew-relay-0
  labels:
    app.kubernetes.io/component: public
  annotations:
    external-dns.alpha.kubernetes.io/hostname: stagecrew-relay-0.DOMAIN
spec:
  type: LoadBalancer
  publishNotReadyAddresses: true
  selector:
    statefulset.kubernetes.io/pod-name: stagecrew-relay-0
  ports:
    - {name: grpc, port: 7400}
    - {name: http, port: 7401}
---
apiVersion: v1
kind: Service
metadata:
  name: stagecrew-relay-1
  labels:
    app.kubernetes.io/component: public
  annotations:
    external-dns.alpha.kubernetes.io/hostname: stagecrew-relay-1.DOMAIN
spec:
  type: LoadBalancer
  publishNotReadyAddresses: true
  selector:
    statefulset.kubernetes.io/pod-name: stagecrew-relay-1
  ports:
    - {name: grpc, port: 7400}
    - {name: http, port: 7401}
---
apiVersion: v1
kind: Service
metadata:
  name: stagecrew-relay-2
  labels:
    app.kubernetes.io/component: public
  annotations:
    external-dns.alpha.kubernetes.io/hostname: stagecrew-relay-2.DOMAIN
spec:
  type: LoadBalancer
  publishNotReadyAddresses: true
  selector:
    statefulset.kubernetes.io/pod-name: stagecrew-relay-2
  ports:
    - {name: grpc, port: 7400}
    - {name: http, port: 7401}
---
apiVersion: v1
kind: Service
metadata:
  name: stagecrew-relay-3
  labels:
    app.kubernetes.io/component: public
  annotations:
    external-dns.alpha.kubernetes.io/hostname: stagecrew-relay-3.DOMAIN
spec:
  type: LoadBalancer
  publishNotReadyAddresses: true
  selector:
    statefulset.kubernetes.io/pod-name: stagecrew-relay-3
  ports:
    - {name: grpc, port: 7400}
    - {name: http, port: 7401}
