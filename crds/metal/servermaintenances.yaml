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
            description: Which Server is needed, and on what terms.
            properties:
              policy:
                description: "For a claimed Server: OwnerApproval waits for the claim's approval, and Enforced does not. With no policy, it waits until the claim is gone."
                enum:
                - OwnerApproval
                - Enforced
                - ""
                type: string
              priority:
                description: >-
                  Among those that could take the Server, the highest goes first, and then the
                  oldest. The default is 0.
                format: int32
                type: integer
              serverBootConfigurationTemplate:
                description: What to boot during the maintenance.
                properties:
                  name:
                    description: A name for people. The object takes the maintenance's name.
                    type: string
                  spec:
                    description: Its spec.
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
                        description: The Server that boots it.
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
                description: On or Off, during the maintenance. If left out, the power stays as it is.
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
            description: How far the maintenance has come.
            properties:
              conditions:
                description: Ready tells whether it holds the Server, or what it is waiting for.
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
              state:
                description: Pending, InMaintenance or Failed.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
