# `make generate` builds assets/davit.yaml from this Namespace and the rendered chart. That file needs cert-manager and
# the CRDs in crds/. Replace the image and each CHANGE-ME before you apply it.
apiVersion: v1
kind: Namespace
metadata:
  name: davit-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Source: davit/templates/deployment.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  namespace: "davit-system"
  name: "davit"
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: davit
      app.kubernetes.io/instance: "davit"

---
# Source: davit/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: "davit-system"
  name: "davit"
---
# Source: davit/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit
rules:
  - {apiGroups: ["metal.ironcore.dev"], resources: [biossettings], verbs: [create, delete, get, list, patch, watch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [biossettings/finalizers], verbs: [update]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [biossettings/status], verbs: [patch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [biossettingssets], verbs: [get, list, patch, watch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [biossettingssets/finalizers], verbs: [update]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [biossettingssets/status], verbs: [patch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [biosversions], verbs: [create, delete, get, list, patch, watch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [biosversions/finalizers], verbs: [update]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [biosversions/status], verbs: [patch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [biosversionsets], verbs: [get, list, patch, watch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [biosversionsets/finalizers], verbs: [update]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [biosversionsets/status], verbs: [patch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [bmcs], verbs: [create, delete, get, list, patch, watch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [bmcs/finalizers], verbs: [update]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [bmcs/status], verbs: [patch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [bmcsecrets], verbs: [create, delete, get, list, patch, watch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [bmcsecrets/finalizers], verbs: [update]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [bmcsettings], verbs: [create, delete, get, list, patch, watch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [bmcsettings/finalizers], verbs: [update]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [bmcsettings/status], verbs: [patch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [bmcsettingssets], verbs: [get, list, patch, watch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [bmcsettingssets/finalizers], verbs: [update]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [bmcsettingssets/status], verbs: [patch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [bmcusers], verbs: [get, list, patch, watch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [bmcusers/finalizers], verbs: [update]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [bmcusers/status], verbs: [patch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [bmcversions], verbs: [create, delete, get, list, patch, watch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [bmcversions/finalizers], verbs: [update]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [bmcversions/status], verbs: [patch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [bmcversionsets], verbs: [get, list, patch, watch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [bmcversionsets/finalizers], verbs: [update]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [bmcversionsets/status], verbs: [patch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [componentversions], verbs: [create, delete, get, list, patch, watch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [componentversions/finalizers], verbs: [update]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [componentversions/status], verbs: [patch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [componentversionsets], verbs: [get, list, patch, watch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [componentversionsets/finalizers], verbs: [update]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [componentversionsets/status], verbs: [patch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [endpoints], verbs: [get, list, patch, watch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [endpoints/finalizers], verbs: [update]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [endpoints/status], verbs: [patch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  - {apiGroups: ["davit.dev"], resources: [inquiries], verbs: [delete, get, list, watch]}
  - {apiGroups: ["davit.dev"], resources: [inquiries/status], verbs: [patch]}
  - {apiGroups: ["davit.dev"], resources: [plugins], verbs: [create, delete, get, list, watch]}
  - {apiGroups: ["davit.dev"], resources: [plugins/status], verbs: [patch]}
  - {apiGroups: ["davit.dev"], resources: [policies], verbs: [get, list, watch]}
  - {apiGroups: ["davit.dev"], resources: [policies/status], verbs: [patch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [serverbootconfigurations], verbs: [create, delete, get, list, patch, watch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [serverbootconfigurations/finalizers], verbs: [update]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [serverbootconfigurations/status], verbs: [patch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [serverclaims], verbs: [get, list, patch, watch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [serverclaims/finalizers], verbs: [update]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [serverclaims/status], verbs: [patch]}
  - {apiGroups: ["maintenance.metal.ironcore.dev"], resources: [servermaintenances], verbs: [get, list]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [servermaintenances], verbs: [get, list, patch, watch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [servermaintenances/finalizers], verbs: [update]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [servermaintenances/status], verbs: [patch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [serverreadinessrules], verbs: [get, list, patch, watch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [serverreadinessrules/finalizers], verbs: [update]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [serverreadinessrules/status], verbs: [patch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [servers], verbs: [create, delete, get, list, patch, watch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [servers/finalizers], verbs: [update]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [servers/status], verbs: [patch]}
  - {apiGroups: ["authorization.k8s.io"], resources: [subjectaccessreviews], verbs: [create]}
  - {apiGroups: ["authentication.k8s.io"], resources: [tokenreviews], verbs: [create]}
---
# Source: davit/templates/roles.yaml
# ClusterRoles that the chart does not bind: viewer for `davit status`, explainer in addition for `davit explain` and
# the page's timelines, and metrics-reader for Prometheus.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit-viewer
rules:
  - apiGroups: [metal.ironcore.dev]
    resources:
      [servers, bmcs, endpoints, serverclaims, serverbootconfigurations, servermaintenances, biossettings, biosversions,
       bmcsettings, bmcversions, biossettingssets, biosversionsets, bmcsettingssets, bmcversionsets, bmcusers,
       serverreadinessrules, componentversions, componentversionsets]
    verbs: [get, list, watch]
  - {apiGroups: [davit.dev], resources: [plugins, policies], verbs: [get, list, watch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list]}
---
# Source: davit/templates/roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit-explainer
rules:
  - {apiGroups: [davit.dev], resources: [inquiries], verbs: [create, get, delete]}
  - {apiGroups: [""], resources: [events], verbs: [list]}
---
# Source: davit/templates/roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit-metrics-reader
rules:
  - {nonResourceURLs: [/metrics], verbs: [get]}

---
# Source: davit/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: davit
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "davit"}
subjects:
  - {kind: ServiceAccount, namespace: "davit-system", name: "davit"}
---
# Source: davit/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: davit
  namespace: davit-system
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [create, delete, get, list, patch, watch]}
  - {apiGroups: [""], resources: [configmaps/finalizers], verbs: [update]}
  - {apiGroups: ["coordination.k8s.io"], resources: [leases], verbs: [create, get, patch]}
  - {apiGroups: [""], resources: [secrets], verbs: [create, delete, get, list, patch, watch]}
  - {apiGroups: [""], resources: [secrets/finalizers], verbs: [update]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [serverbootconfigurations], verbs: [create, delete, get, patch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [serverbootconfigurations/finalizers], verbs: [update]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [servermaintenances], verbs: [create, delete, get, list, patch, watch]}
  - {apiGroups: ["metal.ironcore.dev"], resources: [servermaintenances/finalizers], verbs: [update]}
---
# Source: davit/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: davit
  namespace: davit-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "davit"}
subjects:
  - {kind: ServiceAccount, namespace: "davit-system", name: "davit"}

---
# Source: davit/templates/services.yaml
apiVersion: v1
kind: Service
metadata:
  namespace: "davit-system"
  name: davit-metrics
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/instance: "davit"
spec:
  selector:
    app.kubernetes.io/name: davit
    app.kubernetes.io/instance: "davit"
  ports:
    - {name: metrics, port: 8080, targetPort: metrics, protocol: TCP}
---
# Source: davit/templates/services.yaml
apiVersion: v1
kind: Service
metadata:
  namespace: "davit-system"
  name: davit-registry
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/instance: "davit"
spec:
  selector:
    app.kubernetes.io/name: davit
    app.kubernetes.io/instance: "davit"
  ports:
    - {name: registry, port: 10000, targetPort: registry, protocol: TCP}
---
# Source: davit/templates/services.yaml
apiVersion: v1
kind: Service
metadata:
  namespace: "davit-system"
  name: davit-webhook
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/instance: "davit"
spec:
  selector:
    app.kubernetes.io/name: davit
    app.kubernetes.io/instance: "davit"
  ports:
    - {name: webhook, port: 443, targetPort: webhook, protocol: TCP}

---
# Source: davit/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: "davit-system"
  name: "davit"
  labels:
    app.kubernetes.io/name: davit
    app.kubernetes.io/instance: "davit"
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: davit
      app.kubernetes.io/instance: "davit"
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: davit
        app.kubernetes.io/instance: "davit"
    spec:
      serviceAccountName: "davit"
      # Service links would set environment variables that look like the operator's settings.
      enableServiceLinks: false
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: davit
              app.kubernetes.io/instance: "davit"
      securityContext: {"fsGroup":65532,"fsGroupChangePolicy":"OnRootMismatch","runAsGroup":65532,"runAsNonRoot":true,"runAsUser":65532,"seccompProfile":{"type":"RuntimeDefault"}}
      containers:
        - name: davit
          image: "davit:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --leader-elect
            - --leader-election-namespace=davit-system
            - --plugins=endpoint,bmc,server,boot-configuration,server-claim,server-maintenance,bios-settings,bios-version,bmc-settings,bmc-version,component-version,firmware-sets,firmware-images,server-readiness,server-health,bmc-user,bmc-login,bmc-reset,bmc-events,dns-record,metal-metrics,boot
            - --plugin-dir=/plugins
            - --compile-cache=/cache
            - --blob-cache=/blobs
            - --compile-memory=1024
            - --health-probe-bind-address=:8081
            - --metrics-bind-address=:8080
            - --registry-port=10000
            - --dns-bind-address=0.0.0.0:5353
            - --webhook-port=9443
            - --webhook-cert-path=/certificate
            - "--insecure=false"
            - "--manager-namespace=davit-system"
            - "--probe-image=CHANGE-ME"
            - "--probe-os-image=CHANGE-ME"
            - "--registry-url=http://CHANGE-ME:10000"
            - "--zap-encoder=json"
          env:
            - {name: ENABLE_WEBHOOKS, value: "true"}
          ports:
            - {name: health, containerPort: 8081}
            - {name: metrics, containerPort: 8080}
            - {name: webhook, containerPort: 9443}
            - {name: registry, containerPort: 10000}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # The pause lets the Services drop the pod from their endpoints before its listeners close.
            preStop:
              sleep: {seconds: 3}
          resources: {"limits":{"memory":"1792Mi"},"requests":{"cpu":"250m","memory":"768Mi"}}
          securityContext: {"allowPrivilegeEscalation":false,"capabilities":{"drop":["ALL"]},"readOnlyRootFilesystem":true}
          volumeMounts:
            - {name: plugins, mountPath: /plugins, readOnly: true}
            - {name: cache, mountPath: /cache}
            - {name: blobs, mountPath: /blobs}
            - {name: certificate, mountPath: /certificate, readOnly: true}
      volumes:
        - {"emptyDir":{},"name":"blobs"}
        - {"emptyDir":{},"name":"cache"}
        - {"emptyDir":{},"name":"plugins"}
        - name: certificate
          secret: {secretName: "davit-webhook"}
---
# Source: davit/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: "davit"
  annotations:
    cert-manager.io/inject-ca-from: davit-system/davit-webhook
webhooks:
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: davit-webhook
        namespace: davit-system
        path: /validate-metal-ironcore-dev-v1alpha1-endpoint
    failurePolicy: Fail
    name: endpoint.endpoint.davit.dev
    rules:
    - apiGroups:
      - metal.ironcore.dev
      apiVersions:
      - v1alpha1
      operations:
      - CREATE
      - UPDATE
      resources:
      - endpoints
    sideEffects: None
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: davit-webhook
        namespace: davit-system
        path: /validate-metal-ironcore-dev-v1alpha1-bmcsecret
    failurePolicy: Fail
    name: bmcsecret.endpoint.davit.dev
    rules:
    - apiGroups:
      - metal.ironcore.dev
      apiVersions:
      - v1alpha1
      operations:
      - UPDATE
      resources:
      - bmcsecrets
    sideEffects: None
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: davit-webhook
        namespace: davit-system
        path: /validate-metal-ironcore-dev-v1alpha1-server
    failurePolicy: Fail
    name: server.server.davit.dev
    rules:
    - apiGroups:
      - metal.ironcore.dev
      apiVersions:
      - v1alpha1
      operations:
      - DELETE
      resources:
      - servers
    sideEffects: None
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: davit-webhook
        namespace: davit-system
        path: /validate-metal-ironcore-dev-v1alpha1-biossettings
    failurePolicy: Fail
    name: biossettings.bios-settings.davit.dev
    rules:
    - apiGroups:
      - metal.ironcore.dev
      apiVersions:
      - v1alpha1
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - biossettings
    sideEffects: None
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: davit-webhook
        namespace: davit-system
        path: /validate-metal-ironcore-dev-v1alpha1-biosversion
    failurePolicy: Fail
    name: biosversion.bios-version.davit.dev
    rules:
    - apiGroups:
      - metal.ironcore.dev
      apiVersions:
      - v1alpha1
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - biosversions
    sideEffects: None
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: davit-webhook
        namespace: davit-system
        path: /validate-metal-ironcore-dev-v1alpha1-bmcsettings
    failurePolicy: Fail
    name: bmcsettings.bmc-settings.davit.dev
    rules:
    - apiGroups:
      - metal.ironcore.dev
      apiVersions:
      - v1alpha1
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - bmcsettings
    sideEffects: None
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: davit-webhook
        namespace: davit-system
        path: /validate-metal-ironcore-dev-v1alpha1-bmcversion
    failurePolicy: Fail
    name: bmcversion.bmc-version.davit.dev
    rules:
    - apiGroups:
      - metal.ironcore.dev
      apiVersions:
      - v1alpha1
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - bmcversions
    sideEffects: None
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: davit-webhook
        namespace: davit-system
        path: /validate-metal-ironcore-dev-v1alpha1-componentversion
    failurePolicy: Fail
    name: componentversion.component-version.davit.dev
    rules:
    - apiGroups:
      - metal.ironcore.dev
      apiVersions:
      - v1alpha1
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - componentversions
    sideEffects: None

---
# Source: davit/templates/webhooks.yaml
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {namespace: "davit-system", name: davit-webhook}
spec:
  secretName: davit-webhook
  dnsNames: [davit-webhook.davit-system.svc]
  issuerRef: {name: davit-webhook}
---
# Source: davit/templates/webhooks.yaml
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {namespace: "davit-system", name: davit-webhook}
spec:
  selfSigned: {}
