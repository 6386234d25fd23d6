# Generated from plugins/metal/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: biossettings.metal.ironcore.dev
spec:
  group: metal.ironcore.dev
  names:
    kind: BIOSSettings
    listKind: BIOSSettingsList
    plural: biossettings
    shortNames:
    - bioss
    singular: biossettings
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.version
      name: BIOSVersion
      type: string
    - jsonPath: .spec.serverRef.name
      name: ServerRef
      type: string
    - jsonPath: .spec.serverMaintenanceRef.name
      name: ServerMaintenanceRef
      type: string
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.lastAppliedTime
      name: AppliedOn
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 100
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The BIOS settings that a Server should have.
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
            description: The settings, and the Server that should have them.
            properties:
              retryPolicy:
                description: Whether a failure is retried automatically.
                properties:
                  maxAttempts:
                    description: >-
                      How many retries may follow the first failure. The default is the operator's
                      --default-failed-auto-retry-count.
                    format: int32
                    maximum: 10
                    minimum: 0
                    type: integer
                type: object
              serverMaintenancePolicy:
                description: "The policy of the maintenance to request: OwnerApproval or Enforced."
                enum:
                - OwnerApproval
                - Enforced
                - ""
                type: string
              serverMaintenanceRef:
                description: The maintenance under which the work is done.
                properties:
                  apiVersion:
                    description: The object's group and version.
                    type: string
                  fieldPath:
                    description: The path of a field, if the reference is to one part of the object.
                    type: string
                  kind:
                    description: The object's kind.
                    type: string
                  name:
                    description: The object's name.
                    type: string
                  namespace:
                    description: The object's namespace, if it has one.
                    type: string
                  resourceVersion:
                    description: The `resourceVersion` of the object, if the reference is to one version of it.
                    type: string
                  uid:
                    description: >-
                      The object's UID, which distinguishes it from an earlier or later object of the
                      same name.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              serverRef:
                description: The Server to configure.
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
              settingsFlow:
                description: The steps to apply.
                items:
                  description: Settings that are applied together.
                  properties:
                    name:
                      description: Names the step in the status.
                      maxLength: 1000
                      minLength: 1
                      type: string
                    priority:
                      description: Lower numbers are applied first.
                      format: int32
                      maximum: 2147483645
                      minimum: 1
                      type: integer
                    settings:
                      additionalProperties:
                        type: string
                      description: Values by BIOS attribute name.
                      type: object
                  required:
                  - name
                  - priority
                  type: object
                type: array
              version:
                description: The BIOS version that the settings are meant for.
                type: string
            required:
            - version
            type: object
          status:
            description: The progress of the settings.
            properties:
              conditions:
                description: >-
                  Ready tells what the flow is waiting for, or why it failed. The other
                  conditions record what has been done, so that it is not done twice.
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
              failedAttempts:
                description: How many attempts in a row have failed.
                format: int32
                type: integer
              flowState:
                description: The progress of each step.
                items:
                  description: The progress of one step.
                  properties:
                    conditions:
                      description: The actions that have been completed for the step.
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
                    flowState:
                      description: Pending, InProgress, Applied or Failed.
                      type: string
                    lastAppliedTime:
                      description: When the step was applied.
                      format: date-time
                      type: string
                    name:
                      description: The step's name.
                      type: string
                    priority:
                      description: The step's priority.
                      format: int32
                      type: integer
                  type: object
                type: array
              lastAppliedTime:
                description: When the last step was applied.
                format: date-time
                type: string
              observedGeneration:
                description: The generation of the spec that this status describes.
                format: int64
                type: integer
              state:
                description: >-
                  Pending; InProgress; Applied for settings and Completed for a version; or
                  Failed.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
