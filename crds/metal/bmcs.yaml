# Generated from plugins/metal/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bmcs.metal.ironcore.dev
spec:
  group: metal.ironcore.dev
  names:
    kind: BMC
    listKind: BMCList
    plural: bmcs
    singular: bmc
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.macAddress
      name: MACAddress
      type: string
    - jsonPath: .status.ip
      name: IP
      type: string
    - jsonPath: .status.model
      name: Model
      type: string
    - jsonPath: .status.sku
      name: SKU
      priority: 100
      type: string
    - jsonPath: .status.serialNumber
      name: SerialNumber
      priority: 100
      type: string
    - jsonPath: .status.firmwareVersion
      name: FirmwareVersion
      priority: 100
      type: string
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.powerState
      name: PowerState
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
        description: A management controller. Each machine behind it becomes a Server.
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
            description: How to reach the BMC. Give either access or endpointRef.
            properties:
              access:
                description: The BMC's own addresses. Edit them when the BMC moves.
                properties:
                  ip:
                    description: The IP address.
                    type: string
                  macAddress:
                    description: The MAC address, whose prefix tells what kind of device this is.
                    type: string
                type: object
              bmcSecretRef:
                description: The BMCSecret that holds the login.
                properties:
                  name:
                    default: ""
                    description: The object's name.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              bmcSettingsRef:
                description: The BMCSettings that apply. The operator sets this.
                properties:
                  name:
                    default: ""
                    description: The object's name.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              bmcUUID:
                description: The UUID of the manager to use, where the BMC lists several.
                type: string
              consoleProtocol:
                description: How to reach the serial console.
                properties:
                  name:
                    description: The protocol.
                    enum:
                    - IPMI
                    - SSH
                    - SSHLenovo
                    type: string
                  port:
                    description: The port.
                    format: int32
                    type: integer
                required:
                - name
                - port
                type: object
              endpointRef:
                description: The Endpoint that has the BMC's addresses.
                properties:
                  name:
                    default: ""
                    description: The object's name.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-validations:
                - message: endpointRef cannot be changed
                  rule: self == oldSelf
              hostname:
                description: >-
                  A name for the DNS record template to use. Connections still go to the IP
                  address.
                type: string
              protocol:
                description: How to talk to the BMC.
                properties:
                  name:
                    description: >-
                      Redfish, or RedfishKube, which is the same. RedfishLocal and
                      RedfishWithRegistryPatch are for mockups, and set the power by PATCH if the reset action does
                      nothing.
                    type: string
                  port:
                    description: The TCP port.
                    format: int32
                    type: integer
                  scheme:
                    description: http or https. If left out, the operator's --insecure flag decides.
                    type: string
                required:
                - name
                - port
                type: object
            required:
            - bmcSecretRef
            - protocol
            type: object
            x-kubernetes-validations:
            - message: give exactly one of access and endpointRef
              rule: has(self.access) != has(self.endpointRef)
          status:
            description: The BMC's own details, as last read.
            properties:
              conditions:
                description: Ready tells whether the operator can work with the BMC, or why not.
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
              eventsSubscriptionLink:
                description: The path of the BMC's subscription for events.
                type: string
              firmwareVersion:
                description: The BMC's firmware version.
                type: string
              ip:
                description: The IP address in use.
                type: string
              lastResetTime:
                description: When the BMC last restarted.
                format: date-time
                type: string
              macAddress:
                description: The MAC address that belongs to the IP address in use.
                pattern: ^([0-9A-Fa-f]{2}[:-]){5}([0-9A-Fa-f]{2})$
                type: string
              manufacturer:
                description: The BMC's manufacturer.
                type: string
              metricsReportSubscriptionLink:
                description: The path of the BMC's subscription for metric reports.
                type: string
              model:
                description: The BMC's model.
                type: string
              powerState:
                description: The power state of the BMC itself, or Unknown.
                type: string
              serialNumber:
                description: The BMC's serial number.
                type: string
              sku:
                description: The BMC's part number.
                type: string
              state:
                default: Pending
                description: >-
                  The BMC's Redfish state, normally Enabled. It is Pending before the first
                  reading and during a reset.
                type: string
            type: object
        type: object
    selectableFields:
    - jsonPath: .status.state
    - jsonPath: .status.model
    - jsonPath: .status.firmwareVersion
    - jsonPath: .status.ip
    served: true
    storage: true
    subresources:
      status: {}
