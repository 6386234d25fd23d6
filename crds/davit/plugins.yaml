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
              What to run under this name. Without a source, it tunes the file or bundled
              plugin of the name.
            properties:
              grants:
                description: All that the source may do. One that asks for more is held.
                properties:
                  hostSettings:
                    description: >-
                      What of the operator's its settings may read, as `env:VARIABLE` or
                      `file:SETTING`.
                    items:
                      type: string
                    type: array
                  http:
                    description: Requests to other servers.
                    items:
                      properties:
                        methods:
                          description: The requests' methods.
                          items:
                            enum:
                            - GET
                            - POST
                            - PATCH
                            - PUT
                            - DELETE
                            type: string
                          type: array
                        origin:
                          description: Such as https://inventory.example.
                          type: string
                      required:
                      - origin
                      - methods
                      type: object
                    type: array
                  listeners:
                    description: The addresses on which it may serve HTTP or DNS.
                    items:
                      type: string
                    type: array
                  objects:
                    description: Verbs on Kubernetes kinds.
                    items:
                      properties:
                        apiVersion:
                          description: The kind's group and version, or *.
                          type: string
                        kind:
                          description: The kind's name, or *.
                          type: string
                        namespace:
                          description: Confines it to one namespace.
                          type: string
                        verbs:
                          description: What it may do.
                          items:
                            description: "`read` is get, list and watch. `use` has the host log in with the object's contents."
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
                    description: Requests to BMCs.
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
                          description: Compared by segment, ignoring case. * is one segment, and a final ** any number.
                          type: string
                      required:
                      - method
                      - path
                      type: object
                    type: array
                  verbosity:
                    description: It may change how much the operator logs.
                    type: boolean
                  webhooks:
                    description: The paths on which it may answer admission reviews.
                    items:
                      type: string
                    type: array
                type: object
              limits:
                description: In place of the usual limits on one call.
                properties:
                  cpuMilliseconds:
                    description: CPU time. The default is 2000.
                    format: int32
                    maximum: 60000
                    minimum: 10
                    type: integer
                  hostCalls:
                    description: Requests to the host. The default is 10000.
                    format: int32
                    maximum: 1000000
                    minimum: 1
                    type: integer
                  memoryMiB:
                    description: Memory. The default is 64.
                    format: int32
                    maximum: 512
                    minimum: 1
                    type: integer
                  writes:
                    description: Effects. The default is 1000.
                    format: int32
                    maximum: 100000
                    minimum: 0
                    type: integer
                type: object
              settings:
                additionalProperties:
                  type: string
                description: By name. They take precedence over flags, and a file is given as its text.
                type: object
              shadow:
                description: >-
                  Leaves the previous version active, and only reports what the source would do
                  differently.
                type: boolean
              source:
                description: Takes precedence over a file or a bundled plugin.
                properties:
                  configMap:
                    description: A ConfigMap that has it in binaryData, under plugin.wasm.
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
                    description: A registry that davit plugin push has put it in.
                    properties:
                      plainHttp:
                        description: The registry has no TLS.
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
                        description: Such as registry.example/team/my-plugin.
                        type: string
                    required:
                    - repository
                    type: object
                required:
                - digest
                type: object
                x-kubernetes-validations:
                - message: a source has exactly one of oci and configMap
                  rule: has(self.oci) != has(self.configMap)
              suspend:
                description: Runs nothing under this name. Finalizers stay, and webhooks admit everything.
                type: boolean
            type: object
            x-kubernetes-validations:
            - message: a shadow needs a source
              rule: has(self.source) || !has(self.shadow) || !self.shadow
            - message: grants bind only a plugin that has a source
              rule: has(self.source) || !has(self.grants)
          status:
            description: What the leader really runs.
            properties:
              conditions:
                description: Ready is True while what the spec asks for runs and does not crash.
                items:
                  description: One aspect of an object's state, and why it is so.
                  properties:
                    lastTransitionTime:
                      description: Since when it has been so.
                      format: date-time
                      type: string
                    message:
                      description: Why, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation of the spec that it speaks of.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: Why, for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The aspect, in CamelCase.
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
                description: Its SHA-256.
                type: string
              finalizers:
                description: The finalizers that its latest version sets.
                items:
                  properties:
                    apiVersion:
                      description: The group and version of the objects that have it.
                      type: string
                    kind:
                      description: Their kind.
                      type: string
                    name:
                      description: The finalizer.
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
                  The latest spec with a source that ran, as JSON. It stands in for one that
                  cannot.
                type: string
              missingGrants:
                description: What a held source asks for beyond its grants.
                items:
                  type: string
                type: array
              shadow:
                description: How the source compares while it is a shadow.
                properties:
                  calls:
                    description: How many calls it has had.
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
                          description: Where their documents differ.
                          items:
                            type: string
                          type: array
                        object:
                          description: What was being reconciled.
                          type: string
                      required:
                      - object
                      - active
                      - candidate
                      type: object
                    type: array
                  differing:
                    description: For how many objects it has differed.
                    format: int64
                    type: integer
                  digest:
                    description: Its SHA-256.
                    type: string
                  inconclusive:
                    description: Calls that ended at a read which the active version did not make.
                    format: int64
                    type: integer
                  skipped:
                    description: Calls that it missed by being too slow.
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
                description: Where it came from.
                type: string
              stranded:
                description: "While no version runs: the objects that have one of its finalizers."
                properties:
                  count:
                    description: How many there are.
                    format: int64
                    type: integer
                  objects:
                    description: The first 20, those that wait first.
                    items:
                      type: string
                    type: array
                  waiting:
                    description: How many of them have been deleted, and wait for the plugin.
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
                description: The paths on which its latest version reviews.
                items:
                  type: string
                type: array
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
