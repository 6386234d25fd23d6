image:
  # Build it with `make image`, and push it to a registry of yours.
  repository: davit
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

replicas: 2

# The bundled plugins that run. RBAC and webhooks follow from this list.
# The others are cluster-dns, csi-driver-set and namespace-security.
plugins:
  - endpoint
  - bmc
  - server
  - boot-configuration
  - server-claim
  - server-maintenance
  - bios-settings
  - bios-version
  - bmc-settings
  - bmc-version
  - firmware-sets

# Flags of `davit run`. The server plugin needs the first three. Set namespaces here, not in extraArgs,
# so that RBAC follows them; manager-namespace is the release's by default.
flags:
  probe-os-image: ""
  probe-image: ""
  registry-url: ""
  insecure: false
  zap-encoder: json

extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
# For the whole cluster, such as for plugins in pluginVolume or for a kind that a Policy counts.
extraRules: []

# They are never pruned: neither an uninstall nor turning a family off deletes one.
crds:
  davit: true
  metal: true
  openshift: false

# The plugin directory. Whoever can write to it can do all that the operator can.
pluginVolume:
  emptyDir: {}
# Compiled and pulled plugins. An emptyDir outlasts a container's restart, but not its pod.
cacheVolume:
  emptyDir: {}

# The memory limit is the sum of these, so that a compile cannot get the operator killed.
memory:
  operatorMiB: 512
  compileMiB: 1024
cpu: 250m

# By default the release's.
leaseNamespace: ""

# For reaching BMCs, or being reached by machines, on the nodes' own networks.
hostNetwork: false

ports:
  health: 8081
  metrics: 8080
  webhook: 9443
  registry: 10000
  dns: 5353

webhooks:
  enabled: true
  # Without it and without a secret, the chart makes a certificate and keeps it across upgrades.
  certManager: false
  # A TLS Secret of your own for RELEASE-webhook.NAMESPACE.svc, and its authority in PEM.
  secret: ""
  caBundle: ""

# Added to the specs of the Services, such as type, clusterIP or loadBalancerIP.
services:
  registry: {}
  dns: {}

# A PrometheusRule with alerts.yaml. It needs the Prometheus operator.
alerts: false

podAnnotations: {}
nodeSelector: {}
tolerations: []
priorityClassName: ""
