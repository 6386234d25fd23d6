# Generated from plugins/metal/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: endpoints.metal.ironcore.dev
spec:
  group: metal.ironcore.dev
  names:
    kind: Endpoint
    listKind: EndpointList
    plural: endpoints
    shortNames:
    - mep
    singular: endpoint
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.macAddress
      name: MACAddress
      type: string
    - jsonPath: .spec.ip
      name: IP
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
        description: A device seen on the management network.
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
            description: The device's addresses.
            properties:
              ip:
                description: The IP address.
                type: string
              macAddress:
                description: The MAC address, whose prefix tells what kind of device this is.
                type: string
            type: object
          status:
            description: The result of onboarding the device.
            properties:
              conditions:
                description: Ready tells whether a BMC was created for the Endpoint, or why not.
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
