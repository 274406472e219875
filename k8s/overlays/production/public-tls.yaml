# A second certificate, served to callers who ask for a public name.
- op: add
  path: /spec/template/spec/containers/0/args/-
  value: --public-tls-cert=/etc/stagecrew/public-tls/tls.crt
- op: add
  path: /spec/template/spec/containers/0/args/-
  value: --public-tls-key=/etc/stagecrew/public-tls/tls.key
- op: add
  path: /spec/template/spec/containers/0/volumeMounts/-
  value: {name: public-tls, mountPath: /etc/stagecrew/public-tls, readOnly: true}
- op: add
  path: /spec/template/spec/volumes/-
  value:
    name: public-tls
    secret: {secretName: stagecrew-public-tls}
