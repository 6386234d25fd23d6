# The oVirt CSI driver, which csi-driver-set has built in. docs/csi.md explains the placeholders.
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: csi.ovirt.org
  annotations:
    csi.openshift.io/managed: "true"
spec:
  attachRequired: true
  podInfoOnMount: false
  fsGroupPolicy: File
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: ovirt-csi-sc
  annotations:
    storageclass.kubernetes.io/is-default-class: "true"
provisioner: csi.ovirt.org
parameters:
  storageDomainName: nfs
  thinProvisioning: "true"
reclaimPolicy: Delete
volumeBindingMode: WaitForFirstConsumer
allowVolumeExpansion: true
---
apiVersion: cloudcredential.openshift.io/v1
kind: CredentialsRequest
metadata:
  name: openshift-cluster-csi-drivers
  namespace: openshift-cloud-credential-operator
spec:
  secretRef:
    name: ovirt-credentials
  providerSpec:
    apiVersion: cloudcredential.openshift.io/v1
    kind: OvirtProviderSpec
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ovirt-csi-driver-controller-sa
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ovirt-csi-driver-node-sa
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ovirt-external-attacher-role
rules:
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csinodes]
    verbs: [get, list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ovirt-csi-attacher-binding
roleRef: {kind: ClusterRole, name: ovirt-external-attacher-role}
subjects:
  - {kind: ServiceAccount, name: ovirt-csi-driver-controller-sa, namespace: "${NAMESPACE}"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ovirt-external-provisioner-role
rules:
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, watch, update]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [get, list, watch, create, update, patch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ovirt-csi-provisioner-binding
roleRef: {kind: ClusterRole, name: ovirt-external-provisioner-role}
subjects:
  - {kind: ServiceAccount, name: ovirt-csi-driver-controller-sa, namespace: "${NAMESPACE}"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ovirt-external-resizer-role
rules:
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [""]
    resources: [persistentvolumeclaims, pods]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [persistentvolumeclaims/status]
    verbs: [update, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch, create, update, patch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ovirt-csi-resizer-binding
roleRef: {kind: ClusterRole, name: ovirt-external-resizer-role}
subjects:
  - {kind: ServiceAccount, name: ovirt-csi-driver-controller-sa, namespace: "${NAMESPACE}"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ovirt-external-snapshotter-role
rules:
  - apiGroups: [""]
    resources: [persistentvolumes, persistentvolumeclaims]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch, create, update, patch]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get, list, watch]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshotclasses]
    verbs: [get, list, watch]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshotcontents]
    verbs: [get, list, watch, create, update, delete, patch]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshotcontents/status]
    verbs: [update, patch]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshots]
    verbs: [get, list, watch, update]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [create, list, watch, delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ovirt-csi-snapshotter-binding
roleRef: {kind: ClusterRole, name: ovirt-external-snapshotter-role}
subjects:
  - {kind: ServiceAccount, name: ovirt-csi-driver-controller-sa, namespace: "${NAMESPACE}"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ovirt-privileged-role
rules:
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: [privileged]
    verbs: [use]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ovirt-controller-privileged-binding
roleRef: {kind: ClusterRole, name: ovirt-privileged-role}
subjects:
  - {kind: ServiceAccount, name: ovirt-csi-driver-controller-sa, namespace: "${NAMESPACE}"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ovirt-node-privileged-binding
roleRef: {kind: ClusterRole, name: ovirt-privileged-role}
subjects:
  - {kind: ServiceAccount, name: ovirt-csi-driver-node-sa, namespace: "${NAMESPACE}"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ovirt-csi-driver-controller
spec:
  replicas: 1
  # The pod has a port of its host, so the old one must go first.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  selector:
    matchLabels: {app: ovirt-csi-driver-controller}
  template:
    metadata:
      labels: {app: ovirt-csi-driver-controller}
    spec:
      hostNetwork: true
      serviceAccountName: ovirt-csi-driver-controller-sa
      priorityClassName: system-cluster-critical
      tolerations:
        - {key: CriticalAddonsOnly, operator: Exists}
      initContainers:
        - name: prepare-ovirt-config
          image: ${DRIVER_IMAGE}
          env:
            - {name: OVIRT_CONFIG, value: /tmp/config/ovirt-config.yaml}
            - name: OVIRT_URL
              valueFrom: {secretKeyRef: {name: ovirt-credentials, key: ovirt_url}}
            - name: OVIRT_USERNAME
              valueFrom: {secretKeyRef: {name: ovirt-credentials, key: ovirt_username}}
            - name: OVIRT_PASSWORD
              valueFrom: {secretKeyRef: {name: ovirt-credentials, key: ovirt_password}}
            - name: OVIRT_INSECURE
              valueFrom: {secretKeyRef: {name: ovirt-credentials, key: ovirt_insecure, optional: true}}
            - name: OVIRT_CA_BUNDLE
              valueFrom: {secretKeyRef: {name: ovirt-credentials, key: ovirt_ca_bundle, optional: true}}
          command:
            - /bin/sh
            - -euc
            - |
              quoted() { printf "%s: '%s'\n" "$1" "$(printf %s "$2" | sed "s/'/''/g")"; }
              authority=
              if [ -n "${OVIRT_CA_BUNDLE:-}" ]; then
                authority="${OVIRT_CONFIG%/*}/ovirt-engine-ca.pem"
                printf '%s\n' "$OVIRT_CA_BUNDLE" > "$authority"
              fi
              {
                quoted ovirt_url "$OVIRT_URL"
                quoted ovirt_username "$OVIRT_USERNAME"
                quoted ovirt_password "$OVIRT_PASSWORD"
                quoted ovirt_cafile "$authority"
                printf 'ovirt_insecure: %s\n' "${OVIRT_INSECURE:-false}"
              } > "$OVIRT_CONFIG"
          volumeMounts:
            - {name: config, mountPath: /tmp/config}
      containers:
        - name: csi-driver
          image: ${DRIVER_IMAGE}
          args:
            - --endpoint=$(CSI_ENDPOINT)
            - --logtostderr
            - --v=${LOG_LEVEL}
          env:
            - {name: CSI_ENDPOINT, value: "unix:///var/lib/csi/sockets/pluginproxy/csi.sock"}
            - {name: OVIRT_CONFIG, value: /tmp/config/ovirt-config.yaml}
          ports:
            - {name: healthz, containerPort: 10301}
          livenessProbe:
            httpGet: {path: /healthz, port: healthz}
            initialDelaySeconds: 30
            timeoutSeconds: 30
            periodSeconds: 180
            failureThreshold: 2
          volumeMounts:
            - {name: socket-dir, mountPath: /var/lib/csi/sockets/pluginproxy/}
            - {name: config, mountPath: /tmp/config}
        - name: csi-provisioner
          image: ${PROVISIONER_IMAGE}
          args:
            - --csi-address=/var/lib/csi/sockets/pluginproxy/csi.sock
            - --default-fstype=ext4
            - --v=${LOG_LEVEL}
          volumeMounts:
            - {name: socket-dir, mountPath: /var/lib/csi/sockets/pluginproxy/}
        - name: csi-attacher
          image: ${ATTACHER_IMAGE}
          args:
            - --csi-address=/var/lib/csi/sockets/pluginproxy/csi.sock
            - --v=${LOG_LEVEL}
          volumeMounts:
            - {name: socket-dir, mountPath: /var/lib/csi/sockets/pluginproxy/}
        - name: csi-resizer
          image: ${RESIZER_IMAGE}
          args:
            - --csi-address=/var/lib/csi/sockets/pluginproxy/csi.sock
            - --v=${LOG_LEVEL}
          volumeMounts:
            - {name: socket-dir, mountPath: /var/lib/csi/sockets/pluginproxy/}
        - name: csi-liveness-probe
          image: ${LIVENESS_PROBE_IMAGE}
          args:
            - --csi-address=/var/lib/csi/sockets/pluginproxy/csi.sock
            - --probe-timeout=30s
            - --health-port=10301
            - --v=${LOG_LEVEL}
          volumeMounts:
            - {name: socket-dir, mountPath: /var/lib/csi/sockets/pluginproxy/}
      volumes:
        - {name: socket-dir, emptyDir: {}}
        - {name: config, emptyDir: {}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: ovirt-csi-driver-node
spec:
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  selector:
    matchLabels: {app: ovirt-csi-driver-node}
  template:
    metadata:
      labels: {app: ovirt-csi-driver-node}
    spec:
      hostNetwork: true
      serviceAccountName: ovirt-csi-driver-node-sa
      priorityClassName: system-node-critical
      tolerations:
        - {operator: Exists}
      initContainers:
        - name: prepare-ovirt-config
          image: ${DRIVER_IMAGE}
          env:
            - {name: OVIRT_CONFIG, value: /tmp/config/ovirt-config.yaml}
            - name: OVIRT_URL
              valueFrom: {secretKeyRef: {name: ovirt-credentials, key: ovirt_url}}
            - name: OVIRT_USERNAME
              valueFrom: {secretKeyRef: {name: ovirt-credentials, key: ovirt_username}}
            - name: OVIRT_PASSWORD
              valueFrom: {secretKeyRef: {name: ovirt-credentials, key: ovirt_password}}
            - name: OVIRT_INSECURE
              valueFrom: {secretKeyRef: {name: ovirt-credentials, key: ovirt_insecure, optional: true}}
            - name: OVIRT_CA_BUNDLE
              valueFrom: {secretKeyRef: {name: ovirt-credentials, key: ovirt_ca_bundle, optional: true}}
          command:
            - /bin/sh
            - -euc
            - |
              quoted() { printf "%s: '%s'\n" "$1" "$(printf %s "$2" | sed "s/'/''/g")"; }
              authority=
              if [ -n "${OVIRT_CA_BUNDLE:-}" ]; then
                authority="${OVIRT_CONFIG%/*}/ovirt-engine-ca.pem"
                printf '%s\n' "$OVIRT_CA_BUNDLE" > "$authority"
              fi
              {
                quoted ovirt_url "$OVIRT_URL"
                quoted ovirt_username "$OVIRT_USERNAME"
                quoted ovirt_password "$OVIRT_PASSWORD"
                quoted ovirt_cafile "$authority"
                printf 'ovirt_insecure: %s\n' "${OVIRT_INSECURE:-false}"
              } > "$OVIRT_CONFIG"
          volumeMounts:
            - {name: config, mountPath: /tmp/config}
      containers:
        - name: csi-driver
          image: ${DRIVER_IMAGE}
          securityContext: {privileged: true}
          args:
            - --endpoint=$(CSI_ENDPOINT)
            - --node-name=$(NODE_NAME)
            - --logtostderr
            - --v=${LOG_LEVEL}
          env:
            - {name: CSI_ENDPOINT, value: "unix:/csi/csi.sock"}
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: OVIRT_CONFIG, value: /tmp/config/ovirt-config.yaml}
          ports:
            - {name: healthz, containerPort: 10300}
          livenessProbe:
            httpGet: {path: /healthz, port: healthz}
            initialDelaySeconds: 30
            timeoutSeconds: 30
            periodSeconds: 180
            failureThreshold: 2
          volumeMounts:
            - {name: plugin-dir, mountPath: /csi}
            - {name: config, mountPath: /tmp/config}
            - {name: kubelet-dir, mountPath: /var/lib/kubelet, mountPropagation: Bidirectional}
            - {name: device-dir, mountPath: /dev}
            - {name: udev, mountPath: /run/udev}
        - name: csi-node-driver-registrar
          image: ${NODE_DRIVER_REGISTRAR_IMAGE}
          args:
            - --csi-address=/csi/csi.sock
            - --kubelet-registration-path=/var/lib/kubelet/plugins/csi.ovirt.org/csi.sock
            - --v=${LOG_LEVEL}
          volumeMounts:
            - {name: plugin-dir, mountPath: /csi}
            - {name: registration-dir, mountPath: /registration}
          securityContext: {privileged: true}
          lifecycle:
            preStop:
              exec:
                command: [rm, -f, /registration/csi.ovirt.org-reg.sock, /csi/csi.sock]
        - name: csi-liveness-probe
          image: ${LIVENESS_PROBE_IMAGE}
          args:
            - --csi-address=/csi/csi.sock
            - --probe-timeout=30s
            - --health-port=10300
            - --v=${LOG_LEVEL}
          volumeMounts:
            - {name: plugin-dir, mountPath: /csi}
      volumes:
        - {name: config, emptyDir: {medium: Memory}}
        - {name: plugin-dir, hostPath: {path: /var/lib/kubelet/plugins/csi.ovirt.org/, type: DirectoryOrCreate}}
        - {name: registration-dir, hostPath: {path: /var/lib/kubelet/plugins_registry/, type: Directory}}
        - {name: kubelet-dir, hostPath: {path: /var/lib/kubelet, type: Directory}}
        - {name: device-dir, hostPath: {path: /dev, type: Directory}}
        - {name: udev, hostPath: {path: /run/udev}}
