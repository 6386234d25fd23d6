# Generated from host/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: plugins.davit.dev
spec:
  group: davit.dev
  names:
    kind: Plugin
    listKind: PluginList
    plural: plugins
    singular: plugin
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.source
      name: Source
      type: string
    - jsonPath: .status.digest
      name: Digest
      type: string
    - jsonPath: .status.lastError
      name: Last error
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A reconciler that the operator runs.
        properties:
          apiVersion:
            description: The group and version of this object.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          spec:
            description: >-
              The plugin to run under this name. A spec without a source configures the file
              or bundled plugin of that name.
            properties:
              grants:
                description: >-
                  Everything that the plugin from the source may do. A version that asks for more
                  is held and does not start.
                properties:
                  hostSettings:
                    description: >-
                      The operator's environment variables and files that the plugin's settings may
                      read, as `env:VARIABLE` or `file:SETTING`.
                    items:
                      type: string
                    type: array
                  http:
                    description: The requests that the plugin may send to other HTTP servers.
                    items:
                      properties:
                        methods:
                          description: The requests' methods.
                          items:
                            description: An HTTP method.
                            enum:
                            - GET
                            - POST
                            - PATCH
                            - PUT
                            - DELETE
                            type: string
                          type: array
                        origin:
                          description: The server's origin, such as https://inventory.example.
                          type: string
                      required:
                      - origin
                      - methods
                      type: object
                    type: array
                  listeners:
                    description: The addresses on which the plugin may serve HTTP or DNS.
                    items:
                      type: string
                    type: array
                  metrics:
                    description: The names of the metrics that the plugin may add to the operator's.
                    items:
                      type: string
                    type: array
                  objects:
                    description: The verbs that the plugin may use on Kubernetes kinds.
                    items:
                      properties:
                        apiVersion:
                          description: The kind's group and version, or *.
                          type: string
                        kind:
                          description: The kind's name, or *.
                          type: string
                        namespace:
                          description: Confines the grant to one namespace.
                          type: string
                        verbs:
                          description: The verbs that the plugin may use on the kind.
                          items:
                            description: >-
                              An action on Kubernetes objects. `read` covers get, list and watch. `use` lets
                              the host log in with an object's contents on the plugin's behalf, without showing
                              them to the plugin.
                            enum:
                            - read
                            - create
                            - patch
                            - patch-status
                            - delete
                            - use
                            type: string
                          type: array
                      required:
                      - apiVersion
                      - kind
                      - verbs
                      type: object
                    type: array
                  redfish:
                    description: The requests that the plugin may send to BMCs.
                    items:
                      properties:
                        method:
                          description: The request's method.
                          enum:
                          - GET
                          - POST
                          - PATCH
                          - PUT
                          - DELETE
                          type: string
                        path:
                          description: >-
                            A path pattern, compared by segment and ignoring case. * is one segment, and a
                            final ** any number.
                          type: string
                      required:
                      - method
                      - path
                      type: object
                    type: array
                  registries:
                    description: >-
                      The OCI registries that the plugin may read, as host names in lower case, with
                      `http://` for one without TLS.
                    items:
                      type: string
                    type: array
                  sendsSecrets:
                    description: >-
                      Whether the plugin may have secrets that it may use put into its requests to
                      BMCs.
                    type: boolean
                  ssh:
                    description: The commands that the plugin may run on BMCs over SSH.
                    items:
                      type: string
                    type: array
                  verbosity:
                    description: Whether the plugin may change how much the operator logs.
                    type: boolean
                  webhooks:
                    description: The paths on which the plugin may answer admission reviews.
                    items:
                      type: string
                    type: array
                type: object
              limits:
                description: Overrides the default limits on one call of the plugin.
                properties:
                  cpuMilliseconds:
                    description: The CPU time of one call, in milliseconds. The default is 2000.
                    format: int32
                    maximum: 60000
                    minimum: 10
                    type: integer
                  hostCalls:
                    description: The most requests that one call may make to the host. The default is 10000.
                    format: int32
                    maximum: 1000000
                    minimum: 1
                    type: integer
                  memoryMiB:
                    description: The memory of one call, in MiB. The default is 64.
                    format: int32
                    maximum: 512
                    minimum: 1
                    type: integer
                  writes:
                    description: The most effects that one call may ask for. The default is 1000.
                    format: int32
                    maximum: 100000
                    minimum: 0
                    type: integer
                type: object
              rollout:
                description: >-
                  Has a new version prove itself, and brings the last good one back if it does
                  not.
                properties:
                  canary:
                    description: >-
                      The objects that the new version takes first. Without a canary, it takes all of
                      them at once.
                    properties:
                      percent:
                        description: >-
                          The share of the objects, which are chosen by a hash of their names. The
                          default is 100.
                        format: int32
                        maximum: 100
                        minimum: 1
                        type: integer
                      selector:
                        description: The labels that the objects must have.
                        properties:
                          matchExpressions:
                            description: Requirements on labels, all of which must be met.
                            items:
                              description: A requirement on one label.
                              properties:
                                key:
                                  description: The label's name.
                                  type: string
                                operator:
                                  description: "The test that the label must pass: In, NotIn, Exists or DoesNotExist."
                                  type: string
                                values:
                                  description: >-
                                    The values to compare the label with. In and NotIn need at least one, and the
                                    other operators take none.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: Labels that must have exactly these values.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                    x-kubernetes-validations:
                    - message: a canary has a percent or a selector
                      rule: has(self.percent) || has(self.selector)
                  maxCrashes:
                    description: How many objects and requests the new version may crash on. The default is 0.
                    format: int32
                    minimum: 0
                    type: integer
                  maxFailurePercent:
                    description: >-
                      The share of its objects on which the new version may keep failing. The default
                      is 10.
                    format: int32
                    maximum: 100
                    minimum: 0
                    type: integer
                  provingSeconds:
                    description: >-
                      How long the new version must run well as a canary, and then again with all
                      objects. The default is 300.
                    format: int32
                    maximum: 604800
                    minimum: 0
                    type: integer
                type: object
              settings:
                additionalProperties:
                  type: string
                description: >-
                  The plugin's settings, by name. They take precedence over flags. A file setting
                  is given as the file's text.
                type: object
              shadow:
                description: >-
                  Leaves the previous version active, and only reports what the source would do
                  differently.
                type: boolean
              source:
                description: >-
                  Where to get the component. A source takes precedence over a file or a bundled
                  plugin of the same name.
                properties:
                  configMap:
                    description: >-
                      A ConfigMap that has the component in binaryData, under plugin.wasm, and any
                      signature under plugin.wasm.sigstore.json.
                    properties:
                      name:
                        description: The object's name.
                        type: string
                      namespace:
                        description: The object's namespace.
                        type: string
                    required:
                    - namespace
                    - name
                    type: object
                  digest:
                    description: The SHA-256 of the component itself, as davit plugin inspect prints it.
                    pattern: ^sha256:[0-9a-f]{64}$
                    type: string
                  oci:
                    description: The registry that davit plugin push has put the component in.
                    properties:
                      manifestDigest:
                        description: >-
                          The digest of the OCI manifest that was signed. The default is the one that
                          davit plugin push makes.
                        pattern: ^sha256:[0-9a-f]{64}$
                        type: string
                      plainHttp:
                        description: Connects to the registry without TLS.
                        type: boolean
                      pullSecret:
                        description: A Secret of the type kubernetes.io/dockerconfigjson.
                        properties:
                          name:
                            description: The object's name.
                            type: string
                          namespace:
                            description: The object's namespace.
                            type: string
                        required:
                        - namespace
                        - name
                        type: object
                      repository:
                        description: The repository, such as registry.example/team/my-plugin.
                        type: string
                    required:
                    - repository
                    type: object
                  publicKeys:
                    description: >-
                      One or more public keys in PEM. The component runs only if cosign has signed it
                      with one of them.
                    maxLength: 16384
                    minLength: 1
                    type: string
                required:
                - digest
                type: object
                x-kubernetes-validations:
                - message: a source has exactly one of oci and configMap
                  rule: has(self.oci) != has(self.configMap)
              suspend:
                description: >-
                  Stops the plugin. Its finalizers stay on their objects, and its webhooks admit
                  everything.
                type: boolean
            type: object
            x-kubernetes-validations:
            - message: a shadow needs a source
              rule: has(self.source) || !has(self.shadow) || !self.shadow
            - message: grants bind only a plugin that has a source
              rule: has(self.source) || !has(self.grants)
            - message: a rollout needs a source
              rule: has(self.source) || !has(self.rollout)
          status:
            description: The state of the plugin on the leader.
            properties:
              conditions:
                description: Ready is True while what the spec asks for runs and does not crash.
                items:
                  description: One aspect of an object's state, and why it is so.
                  properties:
                    lastTransitionTime:
                      description: The time at which the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause of the status in a sentence, for people to read.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The object's `metadata.generation` that the condition is based on.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: The cause of the status as one CamelCase word, for programs to read.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether the condition is true, false or unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The aspect that the condition describes, in CamelCase.
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                type: array
              digest:
                description: The SHA-256 of the active version.
                type: string
              finalizers:
                description: The finalizers that the plugin's latest version sets.
                items:
                  properties:
                    apiVersion:
                      description: The group and version of the objects that have the finalizer.
                      type: string
                    kind:
                      description: The kind of the objects that have the finalizer.
                      type: string
                    name:
                      description: The finalizer's name.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  type: object
                type: array
              lastError:
                description: Why the spec is not met, or else the latest crash of the active version.
                type: string
              lastGood:
                description: >-
                  The latest spec that has proved itself, or else the first that ran, as JSON. It
                  is the fallback when the current spec cannot run.
                type: string
              lastGoodDigest:
                description: The SHA-256 of the component in lastGood, once that has proved itself.
                type: string
              missingGrants:
                description: The permissions that a held version asks for and spec.grants does not give.
                items:
                  type: string
                type: array
              previousDigest:
                description: The SHA-256 of the component that was good before that one.
                type: string
              rollout:
                description: How far the source has come, if the spec has a rollout.
                properties:
                  message:
                    description: What the phase waits for, or why the version was rolled back.
                    type: string
                  observedGeneration:
                    description: >-
                      The generation of the spec that is rolled out. Any change to the spec starts
                      again.
                    format: int64
                    type: integer
                  phase:
                    description: Canary, Proving, Proved or RolledBack.
                    enum:
                    - Proved
                    - RolledBack
                    - Canary
                    - Proving
                    type: string
                  since:
                    description: When the phase began.
                    format: date-time
                    type: string
                  trace:
                    description: >-
                      The number of the trace that shows why the version was rolled back. The leader
                      of that time has it.
                    format: int64
                    type: integer
                required:
                - observedGeneration
                - phase
                - since
                - message
                type: object
              shadow:
                description: How the source compares with the active version while it runs as a shadow.
                properties:
                  calls:
                    description: How many calls the candidate has had.
                    format: int64
                    type: integer
                  differences:
                    description: The latest difference for each of the first 20 objects.
                    items:
                      properties:
                        active:
                          description: What the active version did.
                          type: string
                        candidate:
                          description: What the candidate would have done.
                          type: string
                        fields:
                          description: The fields in which the two requests differ.
                          items:
                            type: string
                          type: array
                        object:
                          description: The object that was being reconciled.
                          type: string
                      required:
                      - object
                      - active
                      - candidate
                      type: object
                    type: array
                  differing:
                    description: For how many objects the candidate has differed from the active version.
                    format: int64
                    type: integer
                  digest:
                    description: The candidate's SHA-256.
                    type: string
                  inconclusive:
                    description: How many calls ended at a read which the active version did not make.
                    format: int64
                    type: integer
                  skipped:
                    description: >-
                      How many calls the candidate missed, because it was too slow or their recording
                      was incomplete.
                    format: int64
                    type: integer
                  version:
                    description: The candidate's version.
                    type: string
                required:
                - version
                - digest
                - calls
                - differing
                - inconclusive
                - skipped
                - differences
                type: object
              source:
                description: Where the active version came from.
                type: string
              stranded:
                description: >-
                  The objects that have one of the plugin's finalizers. It is set only while no
                  version runs.
                properties:
                  count:
                    description: How many objects have one of the plugin's finalizers.
                    format: int64
                    type: integer
                  objects:
                    description: The first 20 of the objects, starting with the deleted ones.
                    items:
                      type: string
                    type: array
                  waiting:
                    description: >-
                      How many of those objects have been deleted, and wait for the plugin to remove
                      its finalizer.
                    format: int64
                    type: integer
                required:
                - count
                - waiting
                - objects
                type: object
              version:
                description: The version that is active.
                type: string
              webhooks:
                description: The paths on which the plugin's latest version answers admission reviews.
                items:
                  type: string
                type: array
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
