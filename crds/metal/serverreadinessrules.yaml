# Generated from plugins/metal/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: serverreadinessrules.metal.ironcore.dev
spec:
  group: metal.ironcore.dev
  names:
    kind: ServerReadinessRule
    listKind: ServerReadinessRuleList
    plural: serverreadinessrules
    singular: serverreadinessrule
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.enforcementMode
      name: Mode
      type: string
    - jsonPath: .spec.taint.key
      name: Taint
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
        description: Keeps claims away from Servers that lack some conditions.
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
            description: Which Servers need which conditions. A rule cannot be edited.
            properties:
              conditions:
                description: The conditions that a Server must have.
                items:
                  description: >-
                    A condition of a Server, and the status that it must have. A missing condition
                    has none.
                  properties:
                    requiredStatus:
                      description: True, False or Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The condition's type.
                      maxLength: 316
                      minLength: 1
                      type: string
                  required:
                  - type
                  - requiredStatus
                  type: object
                maxItems: 32
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
                x-kubernetes-validations:
                - message: conditions cannot be changed
                  rule: self == oldSelf
              enforcementMode:
                description: >-
                  Continuous follows the conditions for ever. BootstrapOnly leaves a Server alone
                  once it has met the rule.
                enum:
                - BootstrapOnly
                - Continuous
                type: string
                x-kubernetes-validations:
                - message: enforcementMode cannot be changed
                  rule: self == oldSelf
              serverSelector:
                description: Selects the Servers. An empty selector selects all.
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
              taint:
                description: The taint for a selected Server that lacks one of the conditions.
                properties:
                  effect:
                    default: NoBind
                    description: NoBind, the default. Evict is accepted and does nothing.
                    enum:
                    - NoBind
                    - Evict
                    type: string
                  key:
                    description: The key that a toleration must name.
                    minLength: 1
                    type: string
                  value:
                    description: The value that a toleration with the operator Equal must match.
                    type: string
                required:
                - key
                type: object
                x-kubernetes-validations:
                - message: taint cannot be changed
                  rule: self == oldSelf
            required:
            - serverSelector
            - conditions
            - taint
            - enforcementMode
            type: object
          status:
            description: The rule's observed state.
            properties:
              conditions:
                description: Ready tells whether the rule is applied, or why not.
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
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
