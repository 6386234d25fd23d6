# A second driver for csi-driver-set: it mounts SMB shares that an administrator lists as PersistentVolumes.
# It provisions nothing and needs no login of its own, so it is only a node plugin. docs/csi.md has the flags.
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: smb.csi.k8s.io
spec:
  attachRequired: false
  podInfoOnMount: true
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: smb-csi-driver-node-sa
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: smb-privileged-role
rules:
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: [privileged]
    verbs: [use]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: smb-node-privileged-binding
roleRef: {kind: Role, name: smb-privileged-role}
subjects:
  - {kind: ServiceAccount, name: smb-csi-driver-node-sa, namespace: "${NAMESPACE}"}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: smb-csi-driver-node
spec:
  selector:
    matchLabels: {app: smb-csi-driver-node}
  template:
    metadata:
      labels: {app: smb-csi-driver-node}
    spec:
      # A mount outlives its pod only in the host's network.
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      serviceAccountName: smb-csi-driver-node-sa
      priorityClassName: system-node-critical
      tolerations:
        - {operator: Exists}
      containers:
        - name: smb
          image: ${DRIVER_IMAGE}
          securityContext: {privileged: true}
          args:
            - --endpoint=unix:///csi/csi.sock
            - --nodeid=$(NODE_NAME)
            - --v=${LOG_LEVEL}
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          volumeMounts:
            - {name: socket, mountPath: /csi}
            - {name: kubelet, mountPath: /var/lib/kubelet, mountPropagation: Bidirectional}
        - name: registrar
          image: ${NODE_DRIVER_REGISTRAR_IMAGE}
          securityContext: {privileged: true}
          args:
            - --csi-address=/csi/csi.sock
            - --kubelet-registration-path=/var/lib/kubelet/plugins/smb.csi.k8s.io/csi.sock
            - --v=${LOG_LEVEL}
          volumeMounts:
            - {name: socket, mountPath: /csi}
            - {name: registry, mountPath: /registration}
      volumes:
        - {name: socket, hostPath: {path: /var/lib/kubelet/plugins/smb.csi.k8s.io, type: DirectoryOrCreate}}
        - {name: registry, hostPath: {path: /var/lib/kubelet/plugins_registry, type: Directory}}
        - {name: kubelet, hostPath: {path: /var/lib/kubelet, type: Directory}}
