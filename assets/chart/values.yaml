image:
  # Build the image with `make image`, and push it to your own registry.
  repository: davit
  # The tag defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

replicas: 2
# The same under the name that most charts use. If set, it wins.
replicaCount: null

# The bundled plugins that run. RBAC and webhooks follow from this list.
# The others are metaldata, cluster-dns, csi-driver-set and namespace-security.
# boot runs only with flags.boot-url, firmware-images with flags.firmware-url, bmc-events with flags.event-url,
# and dns-record with flags.dns-record-template-path.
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
  - component-version
  - firmware-sets
  - firmware-images
  - server-readiness
  - server-health
  - bmc-user
  - bmc-login
  - bmc-reset
  - bmc-events
  - dns-record
  - metal-metrics
  - boot

# Flags of `davit run`. The server plugin needs the first three, though with boot-url and the agent image no probe-image.
# Set boot-url and namespaces here, not in extraArgs, so that RBAC follows them; manager-namespace is the release's by default.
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
# Extra rules for the operator's ClusterRole, such as for plugins in pluginVolume, for a kind that a Policy counts,
# or for the kind in the DNS record template.
extraRules: []

# The families of CRDs to install. Neither an uninstall nor turning a family off deletes a CRD.
crds:
  davit: true
  metal: true
  openshift: false

# The volume of the plugin directory. Whoever can write to it can do everything that the operator can.
pluginVolume:
  emptyDir: {}
# The volume that caches compiled and pulled plugins. An emptyDir outlasts a container's restart, but not its pod.
cacheVolume:
  emptyDir: {}
# The volume for boot and firmware images, which each pod needs for itself. flags.blob-cache-size bounds its use.
blobVolume:
  emptyDir: {}

# The container's memory limit is the sum of these two, so that compiling a plugin cannot get the operator killed.
# The operator derives its memory budget from that limit.
memory:
  operatorMiB: 768
  compileMiB: 1024
cpu: 250m
# Requests and limits that replace those which follow from memory and cpu. Leave room for memory.compileMiB in a limit.
resources: {}

# Fields to change in the security contexts, which meet the Pod Security Standard "restricted" and run as user 65532.
podSecurityContext: {}
securityContext: {}
# Whether to leave the user and the groups to the cluster, as OpenShift demands.
clusterChoosesUser: false

# The namespace of the leader election Lease. It defaults to the release's namespace.
leaseNamespace: ""

# Turn this on if the operator must reach BMCs, or be reached by machines, on the nodes' own networks.
hostNetwork: false

ports:
  health: 8081
  metrics: 8080
  webhook: 9443
  registry: 10000
  events: 10001
  metaldata: 10002
  boot: 8082
  firmware: 8084
  dns: 5353

webhooks:
  enabled: true
  # Whether cert-manager issues the certificate. Without cert-manager and without a secret, the chart makes a
  # certificate and keeps it across upgrades.
  certManager: false
  # The name of your own TLS Secret for RELEASE-webhook.NAMESPACE.svc, and the certificate of its CA in PEM.
  secret: ""
  caBundle: ""

# Fields to add to the spec of each Service, such as type, clusterIP or loadBalancerIP.
services:
  registry: {}
  events: {}
  firmware: {}
  # These two know a machine by its source address, so a LoadBalancer needs externalTrafficPolicy: Local.
  metaldata: {}
  boot: {}
  dns: {}

# Whether to install alerts.yaml as a PrometheusRule, which needs the Prometheus operator.
alerts: false
# Whether to install dashboard.json in a ConfigMap with the label by which Grafana's sidecar finds dashboards.
dashboard: false

podAnnotations: {}
nodeSelector: {}
affinity: {}
tolerations: []
priorityClassName: ""
