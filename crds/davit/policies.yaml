# Generated from host/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policies.davit.dev
spec:
  group: davit.dev
  names:
    kind: Policy
    listKind: PolicyList
    plural: policies
    singular: policy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Valid
      type: string
    - jsonPath: .status.held
      name: Held
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Rules that restrict the writes of every plugin.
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
            description: An effect happens only if no rule of any Policy refuses it.
            properties:
              mode:
                default: Enforce
                description: Enforce refuses, and Audit only reports what it would refuse.
                enum:
                - Enforce
                - Audit
                type: string
              rules:
                description: The Policy's rules, whose order does not matter.
                items:
                  description: >-
                    Matches writes to a kind, to BMCs or to other servers, and denies them, limits
                    them or spaces them out.
                  properties:
                    deny:
                      description: Refuses every write that the rule matches.
                      type: object
                    http:
                      description: Matches writes to other HTTP servers.
                      type: object
                    limit:
                      description: Bounds how many objects may be in a state.
                      properties:
                        counts:
                          description: "A CEL condition on member: whether the object counts."
                          type: string
                        max:
                          description: The most members that a group may have.
                          format: int32
                          maximum: 1000000
                          minimum: 0
                          type: integer
                        per:
                          description: >-
                            A CEL expression on member that names its group. By default, all members are in
                            one group.
                          type: string
                      required:
                      - max
                      - counts
                      type: object
                    message:
                      description: The message to show on the objects that the rule holds.
                      maxLength: 256
                      type: string
                    name:
                      description: The rule's name, which is unique in its Policy.
                      pattern: ^[a-z0-9-]{1,63}$
                      type: string
                    objects:
                      description: Matches writes to this kind.
                      properties:
                        apiVersion:
                          description: The kind's group and version.
                          type: string
                        kind:
                          description: The kind's name.
                          type: string
                      required:
                      - apiVersion
                      - kind
                      type: object
                    rate:
                      description: Bounds how often the writes that the rule matches may happen.
                      properties:
                        max:
                          description: The most effects in any window.
                          format: int32
                          maximum: 1000
                          minimum: 1
                          type: integer
                        window:
                          description: The window's length, such as 1m.
                          type: string
                      required:
                      - max
                      - window
                      type: object
                    redfish:
                      description: Matches writes to BMCs.
                      properties:
                        does:
                          description: Matches only the writes that do at least one of these things.
                          items:
                            description: Something that a write to a BMC does. One write can do several of these.
                            enum:
                            - power-on
                            - power-off
                            - restart
                            - power-cut
                            - bmc-restart
                            - boot-override
                            - flash
                            - settings
                            - erase
                            type: string
                          maxItems: 16
                          minItems: 1
                          type: array
                        path:
                          description: >-
                            A path pattern, compared by segment and ignoring case. * is one segment, and a
                            final ** any number. By default, every path matches.
                          pattern: ^/
                          type: string
                      type: object
                    when:
                      description: >-
                        A CEL condition on plugin, object, effect, subjects and now that narrows the
                        match.
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: a rule has exactly one of objects, redfish and http
                    rule: "[has(self.objects), has(self.redfish), has(self.http)].exists_one(given, given)"
                  - message: a rule has exactly one of deny, limit and rate
                    rule: "[has(self.deny), has(self.limit), has(self.rate)].exists_one(given, given)"
                  - message: a limit counts objects
                    rule: "!has(self.limit) || has(self.objects)"
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
          status:
            description: Whether the Policy is valid, and what it holds back.
            properties:
              conditions:
                description: Ready is False while a rule is invalid or cannot do what it says.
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
              enforced:
                description: >-
                  The rules that are enforced, as JSON. While the spec is invalid, earlier rules
                  stay enforced too.
                type: string
              errors:
                description: What is wrong with the rules.
                items:
                  properties:
                    column:
                      description: The column in that line, counted from 1.
                      format: int64
                      type: integer
                    field:
                      description: The rule's field that is invalid.
                      type: string
                    line:
                      description: The line in the field's text, counted from 1.
                      format: int64
                      type: integer
                    message:
                      description: What is wrong.
                      type: string
                    rule:
                      description: The rule's name.
                      type: string
                  required:
                  - rule
                  - field
                  - line
                  - column
                  - message
                  type: object
                type: array
              held:
                description: How many objects are held, or in Audit mode would have been in their last pass.
                format: int64
                type: integer
              holding:
                description: The first 20 of the held objects.
                items:
                  properties:
                    effect:
                      description: The effect that the rule holds.
                      type: string
                    object:
                      description: The object that the plugin was reconciling.
                      type: string
                    plugin:
                      description: The plugin that asked for the effect.
                      type: string
                    rule:
                      description: The rule's name.
                      type: string
                  required:
                  - rule
                  - plugin
                  - object
                  - effect
                  type: object
                type: array
              spent:
                additionalProperties:
                  additionalProperties:
                    type: string
                  type: object
                description: For each rate, when it let an effect pass and for which object.
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
