# A shell on one stopped member's volume, since etcd's image has none. It is no part of the component:
# docs/runbook.md replaces MEMBER and applies it.
apiVersion: v1
kind: Pod
metadata:
  name: restore-MEMBER
  namespace: stagecrew-system
spec:
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 1
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: shell
      image: busybox:1.37
      command: [sleep, "3600"]
      workingDir: /var/lib/etcd
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: data, mountPath: /var/lib/etcd}
  volumes:
    - name: data
      persistentVolumeClaim: {claimName: data-MEMBER}
