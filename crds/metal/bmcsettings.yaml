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
    - jsonPath: .spec.bmcSettings.version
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
              serverMaintenancePolicy:
                description: "The policy of the maintenances to request: OwnerApproval or Enforced."
                type: string
              serverMaintenanceRefs:
                description: The maintenances under which the work is done, one for each Server of the BMC.
                items:
                  description: One Server's maintenance.
                  properties:
                    serverMaintenanceRef:
                      description: The ServerMaintenance.
                      properties:
                        apiVersion:
                          description: The object's group and version.
                          type: string
                        fieldPath:
                          description: One part of the object.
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
                          description: One version of the object.
                          type: string
                        uid:
                          description: Tells the object from an earlier or later one of the same name.
                          type: string
                      type: object
                      x-kubernetes-map-type: atomic
                  type: object
                type: array
              settings:
                additionalProperties:
                  type: string
                description: Values by manager attribute name.
                type: object
              version:
                description: The firmware version that the settings are meant for.
                type: string
            required:
            - version
            type: object
          status:
            description: How far the settings have come.
            properties:
              state:
                description: Pending, InProgress, Applied or Failed.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
