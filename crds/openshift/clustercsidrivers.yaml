# Generated from plugins/openshift/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clustercsidrivers.operator.openshift.io
spec:
  group: operator.openshift.io
  names:
    kind: ClusterCSIDriver
    listKind: ClusterCSIDriverList
    plural: clustercsidrivers
    singular: clustercsidriver
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.managementState
      name: State
      type: string
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: Asks for the CSI driver of this name to be installed and kept running.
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
            description: Whether and how the operator runs the driver.
            properties:
              driverConfig:
                description: Stored for other operators. Davit does not read it.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              logLevel:
                default: Normal
                description: How much the driver's containers log.
                enum:
                - ""
                - Normal
                - Debug
                - Trace
                - TraceAll
                type: string
              managementState:
                description: >-
                  Managed installs and repairs the driver. Unmanaged leaves it as it is. Davit
                  supports no other.
                enum:
                - Managed
                - Unmanaged
                - Removed
                - Force
                type: string
              observedConfig:
                description: Stored for other operators. Davit does not read it.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              operatorLogLevel:
                default: Normal
                description: How much the operator logs. A change needs no restart.
                enum:
                - ""
                - Normal
                - Debug
                - Trace
                - TraceAll
                type: string
              storageClassState:
                description: >-
                  Managed, the default, applies the driver's storage classes. Unmanaged ignores
                  them, and Removed deletes them.
                enum:
                - ""
                - Managed
                - Unmanaged
                - Removed
                type: string
              unsupportedConfigOverrides:
                description: Stored for other operators. Davit does not read it.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
          status:
            description: >-
              The observed state of the driver. Several controllers write here, each its own
              entries.
            properties:
              conditions:
                description: Whether each part is available, progressing or degraded.
                items:
                  description: One aspect of the driver's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause of the status, for people. The message has a line for each cause.
                      type: string
                    reason:
                      description: The cause of the status, as one word for programs.
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The controller and the aspect, in CamelCase.
                      type: string
                  required:
                  - type
                  - status
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              generations:
                description: >-
                  The generation of each object as the operator last wrote it. A different
                  generation means that somebody else has edited the object.
                items:
                  description: The generation of one object that the operator manages.
                  properties:
                    group:
                      description: The object's API group.
                      type: string
                    hash:
                      description: Stored for other operators. Davit does not write it.
                      type: string
                    lastGeneration:
                      description: The object's generation after the operator's last write.
                      format: int64
                      type: integer
                    name:
                      description: The object's name.
                      type: string
                    namespace:
                      description: The object's namespace.
                      type: string
                    resource:
                      description: The plural of the object's kind, in lower case.
                      type: string
                  required:
                  - group
                  - resource
                  - namespace
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - group
                - resource
                - namespace
                - name
                x-kubernetes-list-type: map
              observedGeneration:
                description: The generation of the spec that the workloads were made from.
                format: int64
                type: integer
              readyReplicas:
                description: How many of the driver's pods are up to date and running.
                format: int32
                type: integer
              version:
                description: Stored for other operators. Davit does not write it.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
