# Generated from plugins/metal/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bmcsettings.metal.ironcore.dev
spec:
  group: metal.ironcore.dev
  names:
    kind: BMCSettings
    listKind: BMCSettingsList
    plural: bmcsettings
    singular: bmcsettings
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.version
      name: BMCVersion
      type: string
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .spec.BMCRef.name
      name: BMCRef
      type: string
    - jsonPath: .spec.serverRef.name
      name: ServerRef
      type: string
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
        description: The settings that a BMC should have.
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
            description: The settings, and the BMC that should have them.
            properties:
              BMCRef:
                description: The BMC to configure.
                properties:
                  name:
                    default: ""
                    description: The object's name.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-validations:
                - message: BMCRef cannot be changed
                  rule: self == oldSelf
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
              serverMaintenanceRefs:
                description: The maintenances under which the work is done, one for each Server of the BMC.
                items:
                  description: >-
                    One Server's maintenance. The reference is both nested and flat, since
                    metal-operator's releases keep one or the other.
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
                    serverMaintenanceRef:
                      description: The ServerMaintenance.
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
                    uid:
                      description: >-
                        The object's UID, which distinguishes it from an earlier or later object of the
                        same name.
                      type: string
                  type: object
                  x-kubernetes-map-type: atomic
                type: array
              settings:
                additionalProperties:
                  type: string
                description: >-
                  Values by the name of a Dell attribute, or JSON objects by "PATCH <path>" or
                  "POST <path>".
                type: object
              variables:
                description: Values that the settings can use as $(KEY). A variable can use earlier ones.
                items:
                  description: A named value.
                  properties:
                    key:
                      description: The name, by which a setting uses the value as $(KEY).
                      maxLength: 63
                      minLength: 1
                      type: string
                    valueFrom:
                      description: Where the value comes from.
                      properties:
                        configMapKeyRef:
                          description: An entry of a ConfigMap.
                          properties:
                            key:
                              description: The entry's key.
                              maxLength: 253
                              minLength: 1
                              type: string
                            name:
                              description: The object's name.
                              maxLength: 253
                              minLength: 1
                              type: string
                            namespace:
                              description: >-
                                The object's namespace, which must be the operator's
                                --firmware-source-namespace.
                              maxLength: 63
                              minLength: 1
                              type: string
                          required:
                          - name
                          - namespace
                          - key
                          type: object
                        fieldRef:
                          description: A field of the BMCSettings itself.
                          properties:
                            fieldPath:
                              description: >-
                                JSON names joined by dots, with an optional final `[key]`, such as
                                spec.BMCRef.name.
                              maxLength: 256
                              minLength: 1
                              type: string
                          required:
                          - fieldPath
                          type: object
                        objectFieldRef:
                          description: A field of a BMC.
                          properties:
                            fieldPath:
                              description: >-
                                JSON names joined by dots, with an optional final `[key]`, such as
                                spec.BMCRef.name.
                              maxLength: 256
                              minLength: 1
                              type: string
                            kind:
                              description: The object's kind, which must be BMC.
                              maxLength: 63
                              minLength: 1
                              type: string
                            name:
                              description: The object's name.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - kind
                          - name
                          - fieldPath
                          type: object
                        secretKeyRef:
                          description: An entry of a Secret.
                          properties:
                            key:
                              description: The entry's key.
                              maxLength: 253
                              minLength: 1
                              type: string
                            name:
                              description: The object's name.
                              maxLength: 253
                              minLength: 1
                              type: string
                            namespace:
                              description: >-
                                The object's namespace, which must be the operator's
                                --firmware-source-namespace.
                              maxLength: 63
                              minLength: 1
                              type: string
                          required:
                          - name
                          - namespace
                          - key
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: give exactly one source
                        rule: "[has(self.fieldRef), has(self.objectFieldRef), has(self.configMapKeyRef), has(self.secretKeyRef)].exists_one(given, given)"
                  required:
                  - key
                  - valueFrom
                  type: object
                maxItems: 64
                type: array
              version:
                description: The firmware version that the settings are meant for.
                type: string
            required:
            - version
            type: object
          status:
            description: The progress of the work.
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
