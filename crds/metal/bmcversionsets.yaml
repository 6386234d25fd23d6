# Generated from plugins/metal/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bmcversionsets.metal.ironcore.dev
spec:
  group: metal.ironcore.dev
  names:
    kind: BMCVersionSet
    listKind: BMCVersionSetList
    plural: bmcversionsets
    singular: bmcversionset
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.bmcVersionTemplate.version
      name: BMCVersion
      type: string
    - jsonPath: .status.fullyLabeledBMCs
      name: selectedBMCs
      type: integer
    - jsonPath: .status.availableBMCVersion
      name: AvailableBMCVersion
      type: integer
    - jsonPath: .status.pendingBMCVersion
      name: Pending
      type: integer
    - jsonPath: .status.inProgressBMCVersion
      name: InProgress
      type: integer
    - jsonPath: .status.completedBMCVersion
      name: Completed
      type: integer
    - jsonPath: .status.failedBMCVersion
      name: Failed
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A firmware version for many BMCs.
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
            description: Which BMCs get which BMCVersion.
            properties:
              bmcSelector:
                description: Selects the BMCs.
                properties:
                  matchExpressions:
                    description: Further requirements.
                    items:
                      description: A requirement on one label.
                      properties:
                        key:
                          description: The label's name.
                          type: string
                        operator:
                          description: In, NotIn, Exists or DoesNotExist.
                          type: string
                        values:
                          description: At least one for In and NotIn, and none otherwise.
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
              bmcVersionTemplate:
                description: The spec of each BMCVersion.
                properties:
                  image:
                    description: Where the BMC gets the firmware.
                    properties:
                      URI:
                        description: Its address, as the BMC sees it.
                        type: string
                      secretRef:
                        description: The Secret that holds the login for it.
                        properties:
                          name:
                            default: ""
                            description: The object's name.
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      transferProtocol:
                        description: The protocol to fetch it with, such as HTTPS.
                        type: string
                    required:
                    - URI
                    type: object
                  serverMaintenancePolicy:
                    description: "The policy of the maintenance to request: OwnerApproval or Enforced."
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
                  updatePolicy:
                    description: Force tells the BMC to skip its own checks, such as the one against downgrades.
                    type: string
                  version:
                    description: The version that the BMC should report afterwards.
                    type: string
                required:
                - version
                - image
                type: object
            required:
            - bmcSelector
            type: object
          status:
            description: How far the Set has come.
            properties:
              availableBMCVersion:
                description: How many children exist.
                format: int32
                type: integer
              completedBMCVersion:
                description: How many children are done.
                format: int32
                type: integer
              failedBMCVersion:
                description: How many children have failed.
                format: int32
                type: integer
              fullyLabeledBMCs:
                description: How many objects the selector matches.
                format: int32
                type: integer
              inProgressBMCVersion:
                description: How many children are under way.
                format: int32
                type: integer
              pendingBMCVersion:
                description: How many children have not started.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
