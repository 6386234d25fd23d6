# Generated from plugins/metal/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: serverclaims.metal.ironcore.dev
spec:
  group: metal.ironcore.dev
  names:
    kind: ServerClaim
    listKind: ServerClaimList
    plural: serverclaims
    shortNames:
    - scl
    singular: serverclaim
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.serverRef.name
      name: Server
      type: string
    - jsonPath: .spec.ignitionSecretRef.name
      name: Ignition
      type: string
    - jsonPath: .spec.image
      name: Image
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      priority: 100
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Reserves a Server and boots an image on it.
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
              Which Server is wanted, and what it should run. With neither serverRef nor
              serverSelector, any will do.
            properties:
              ignitionSecretRef:
                description: The Secret that holds the machine's ignition.
                properties:
                  name:
                    default: ""
                    description: The object's name.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              image:
                description: The image to boot.
                type: string
              minimums:
                description: The least hardware that the Server must have when it is bound.
                properties:
                  cores:
                    description: The number of processor cores.
                    format: int64
                    minimum: 0
                    type: integer
                  disks:
                    description: The number of drives.
                    format: int64
                    minimum: 0
                    type: integer
                  gpus:
                    description: The number of GPUs.
                    format: int64
                    minimum: 0
                    type: integer
                  memoryGiB:
                    description: The memory in GiB.
                    format: int64
                    minimum: 0
                    type: integer
                type: object
              power:
                description: "The desired power state: On or Off."
                enum:
                - "On"
                - "Off"
                - ""
                type: string
              serverRef:
                description: The Server to bind. If left out, the operator fills it in on binding.
                properties:
                  name:
                    default: ""
                    description: The object's name.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-validations:
                - message: serverRef cannot be changed
                  rule: self == oldSelf
              serverSelector:
                description: The labels that the Server must have when it is bound.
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
                x-kubernetes-validations:
                - message: serverSelector cannot be changed
                  rule: self == oldSelf
              tolerations:
                description: The taints that the Server may have.
                items:
                  description: Lets the claim bind a Server that has a matching taint.
                  properties:
                    effect:
                      description: The taint's effect. Leave it out to accept any.
                      enum:
                      - NoBind
                      - Evict
                      type: string
                    key:
                      description: The taint's key. With the operator Exists, leave it out to accept every taint.
                      type: string
                    operator:
                      description: Equal, the default, also compares the value. Exists does not.
                      enum:
                      - Equal
                      - Exists
                      type: string
                    value:
                      description: The taint's value.
                      type: string
                  type: object
                type: array
              userDataRef:
                description: >-
                  The Secret of type metal.ironcore.dev/user-data that the metadata service gives
                  to the machine.
                properties:
                  name:
                    default: ""
                    description: The object's name.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
            required:
            - power
            - image
            type: object
            x-kubernetes-validations:
            - message: serverRef cannot be removed
              rule: "!has(oldSelf.serverRef) || has(self.serverRef)"
            - message: serverSelector cannot be removed
              rule: "!has(oldSelf.serverSelector) || has(self.serverSelector)"
          status:
            description: The claim's observed state.
            properties:
              conditions:
                description: >-
                  Ready tells whether the machine is as the claim asks, or what is missing.
                  Booted tells how far its boot has come.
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
              observedGeneration:
                description: The generation of the spec that this status describes.
                format: int64
                type: integer
              phase:
                description: Unbound or Bound. Bound never reverts.
                type: string
            type: object
        type: object
    selectableFields:
    - jsonPath: .status.phase
    - jsonPath: .spec.serverRef.name
    served: true
    storage: true
    subresources:
      status: {}
