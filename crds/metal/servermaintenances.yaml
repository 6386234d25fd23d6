# Generated from plugins/metal/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: servermaintenances.metal.ironcore.dev
spec:
  group: metal.ironcore.dev
  names:
    kind: ServerMaintenance
    listKind: ServerMaintenanceList
    plural: servermaintenances
    shortNames:
    - sm
    singular: servermaintenance
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.serverRef.name
      name: Server
      type: string
    - jsonPath: .spec.policy
      name: Policy
      type: string
    - jsonPath: .spec.serverBootConfigurationTemplate.name
      name: BootConfiguration
      type: string
    - jsonPath: .metadata.annotations.metal\.ironcore\.dev\/reason
      name: Reason
      type: string
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Takes a Server out of service until this object is deleted.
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
            description: The Server to take out of service, and what to do with it meanwhile.
            properties:
              locatorLED:
                description: "The state of the machine's LED during the maintenance: Lit, Blinking or Off."
                type: string
              policy:
                description: "Decides when a claimed Server is taken: OwnerApproval waits for the claim's approval, and Enforced does not. With no policy, the maintenance waits until the claim is gone."
                enum:
                - OwnerApproval
                - Enforced
                - ""
                type: string
              priority:
                default: 0
                description: >-
                  Of the maintenances that could take the Server, the highest priority goes
                  first, then an Enforced one, and then the oldest.
                format: int32
                type: integer
              serverBootConfigurationTemplate:
                description: What to boot during the maintenance.
                properties:
                  name:
                    description: A display name. The ServerBootConfiguration itself takes the maintenance's name.
                    type: string
                  spec:
                    description: The spec of the ServerBootConfiguration.
                    properties:
                      ignitionSecretRef:
                        description: The Secret that holds the ignition.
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
                      serverRef:
                        description: The Server that boots this configuration.
                        properties:
                          name:
                            default: ""
                            description: The object's name.
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                    required:
                    - serverRef
                    type: object
                required:
                - name
                - spec
                type: object
              serverPower:
                description: "The power state during the maintenance: On or Off. If left out, the power stays as it is."
                enum:
                - "On"
                - "Off"
                - ""
                type: string
              serverRef:
                description: The Server to take.
                properties:
                  name:
                    default: ""
                    description: The object's name.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
            required:
            - serverRef
            type: object
          status:
            description: The maintenance's observed state.
            properties:
              conditions:
                description: Ready tells whether the maintenance holds the Server, or what it is waiting for.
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
              state:
                description: Pending, InMaintenance or Failed.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
