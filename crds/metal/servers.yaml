# Generated from plugins/metal/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: servers.metal.ironcore.dev
spec:
  group: metal.ironcore.dev
  names:
    kind: Server
    listKind: ServerList
    plural: servers
    shortNames:
    - srv
    singular: server
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec['systemUUID','uuid']
      name: UUID
      type: string
    - jsonPath: .status.manufacturer
      name: Manufacturer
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
    - jsonPath: .status.powerState
      name: PowerState
      type: string
    - jsonPath: .status.indicatorLED
      name: IndicatorLED
      priority: 100
      type: string
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      priority: 100
      type: string
    - jsonPath: .status.conditions[?(@.type=="Healthy")].reason
      name: Health
      priority: 100
      type: string
    - jsonPath: .status.totalSystemMemory
      name: Memory
      priority: 100
      type: string
    - jsonPath: .status.biosVersion
      name: BIOSVersion
      priority: 100
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A physical machine.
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
            description: >-
              The machine's identity, the claim or maintenance that holds it, and its desired
              state.
            properties:
              biosSettingsRef:
                description: The BIOSSettings that apply. The operator sets this.
                properties:
                  name:
                    default: ""
                    description: The object's name.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              bmc:
                description: How to reach a BMC that has no object of its own.
                properties:
                  address:
                    description: An IP address or a host name.
                    type: string
                  bmcSecretRef:
                    description: The BMCSecret that holds the login.
                    properties:
                      name:
                        default: ""
                        description: The object's name.
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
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
                - address
                - protocol
                - bmcSecretRef
                type: object
              bmcRef:
                description: The BMC that manages the machine. Takes precedence over bmc.
                properties:
                  name:
                    default: ""
                    description: The object's name.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              bootConfigurationRef:
                description: >-
                  The ServerBootConfiguration that the machine boots, for discovery or for its
                  claim.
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
              bootOrder:
                description: The persistent boot order. An empty list leaves it alone.
                items:
                  description: One place in the boot order.
                  properties:
                    device:
                      description: The BMC's name for the boot option.
                      type: string
                    name:
                      description: A display name.
                      type: string
                    priority:
                      description: Lower numbers boot first.
                      type: integer
                  required:
                  - name
                  - priority
                  - device
                  type: object
                type: array
              indicatorLED:
                description: Lit, Blinking or Off. Any other value leaves the LED alone.
                type: string
              maintenanceBootConfigurationRef:
                description: The ServerBootConfiguration that the machine boots during maintenance.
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
              power:
                description: "The desired power state: On or Off. A claim or maintenance that holds the Server sets this."
                type: string
              reclaimPolicy:
                default: Recycle
                description: >-
                  Recycle, the default, makes a released Server Available. Retain keeps it
                  Released until serverClaimRef is cleared by hand.
                enum:
                - Recycle
                - Retain
                type: string
              serverClaimRef:
                description: The claim that holds the Server.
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
                x-kubernetes-validations:
                - message: serverClaimRef can be set or cleared, but not switched to another claim
                  rule: "(has(self.name) ? has(oldSelf.name) && self.name == oldSelf.name : !has(oldSelf.name)) && (has(self.__namespace__) ? has(oldSelf.__namespace__) && self.__namespace__ == oldSelf.__namespace__ : !has(oldSelf.__namespace__))"
              serverMaintenanceRef:
                description: The maintenance that holds the Server.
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
              systemURI:
                description: The machine's Redfish path. If left out, it is found by systemUUID.
                type: string
              systemUUID:
                description: The machine's UUID, under which its discovery agent registers.
                type: string
              taints:
                description: Only a claim that tolerates every NoBind taint can bind the Server.
                items:
                  description: A mark that keeps claims away.
                  properties:
                    effect:
                      default: NoBind
                      description: NoBind, the default. Evict is accepted and does nothing.
                      enum:
                      - NoBind
                      - Evict
                      type: string
                    key:
                      description: The key that a toleration must name.
                      minLength: 1
                      type: string
                    value:
                      description: The value that a toleration with the operator Equal must match.
                      type: string
                  required:
                  - key
                  type: object
                type: array
              unclaimable:
                default: false
                description: >-
                  If true, no claim can bind the Server. A claim that already holds it is not
                  affected.
                type: boolean
              uuid:
                description: The same as systemUUID, for metal-operator before v0.4.0.
                type: string
            type: object
          status:
            description: The machine as last seen.
            properties:
              biosVersion:
                description: The machine's BIOS version.
                type: string
              conditions:
                description: >-
                  Ready tells what the Server is waiting for. The other conditions record the
                  work in progress and when it began.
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
              firmware:
                description: The firmware that the machine's parts run, as last read from the BMC.
                items:
                  description: The firmware that one part of a machine runs.
                  properties:
                    id:
                      description: The entry's Id in the BMC's firmware inventory.
                      type: string
                    name:
                      description: The name of the part.
                      type: string
                    softwareID:
                      description: The vendor's identifier for the images that fit the part.
                      type: string
                    updateable:
                      description: Whether the BMC can update the part.
                      type: boolean
                    version:
                      description: The running version.
                      type: string
                  type: object
                type: array
              indicatorLED:
                description: The state of the indicator LED.
                type: string
              manufacturer:
                description: The machine's manufacturer.
                type: string
              model:
                description: The machine's model.
                type: string
              networkInterfaces:
                description: The machine's network interfaces, as reported during discovery.
                items:
                  description: A network interface.
                  properties:
                    carrierStatus:
                      description: Whether the link is up or down.
                      type: string
                    ip:
                      description: The first of ips, if there is one.
                      type: string
                    ips:
                      description: The interface's IP addresses.
                      items:
                        type: string
                      type: array
                    macAddress:
                      description: The interface's MAC address.
                      type: string
                    name:
                      description: The interface's name in the discovery system.
                      type: string
                    neighbors:
                      description: The devices that announce themselves on this link by LLDP.
                      items:
                        description: A device at the other end of a link.
                        properties:
                          macAddress:
                            description: The device's chassis ID, which is usually a MAC address.
                            type: string
                          portDescription:
                            description: The device's description of its port.
                            type: string
                          portID:
                            description: The device's name for its port.
                            type: string
                          systemDescription:
                            description: The device's description of itself.
                            type: string
                          systemName:
                            description: The device's name.
                            type: string
                        type: object
                      type: array
                  required:
                  - name
                  - macAddress
                  type: object
                type: array
              powerState:
                description: On, Off, PoweringOn, PoweringOff or Paused.
                type: string
              processors:
                description: The machine's processors of every type, empty sockets included.
                items:
                  description: A processor or its socket.
                  properties:
                    architecture:
                      description: The architecture, such as x86 or ARM.
                      type: string
                    id:
                      description: The BMC's name for the processor.
                      type: string
                    instructionSet:
                      description: The instruction set, such as x86-64.
                      type: string
                    manufacturer:
                      description: The processor's manufacturer.
                      type: string
                    maxSpeedMHz:
                      description: The highest clock rate.
                      format: int32
                      type: integer
                    model:
                      description: The processor's model.
                      type: string
                    totalCores:
                      description: The number of cores.
                      format: int32
                      type: integer
                    totalThreads:
                      description: The number of hardware threads.
                      format: int32
                      type: integer
                    type:
                      description: CPU, GPU, FPGA and so on.
                      type: string
                  required:
                  - id
                  type: object
                type: array
              serialNumber:
                description: The machine's serial number.
                type: string
              sku:
                description: The machine's stock-keeping unit.
                type: string
              state:
                description: >-
                  Initial, Discovery, Available, Reserved, Released, Cleaning, Maintenance,
                  Parked or Error.
                type: string
              storages:
                description: The machine's storage, as found during discovery.
                items:
                  description: A storage controller.
                  properties:
                    drives:
                      description: The controller's drives, empty bays included.
                      items:
                        description: A drive or its bay.
                        properties:
                          capacity:
                            anyOf:
                            - type: integer
                            - type: string
                            description: The drive's size in bytes.
                            pattern: >-
                              ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          mediaType:
                            description: HDD, SSD and so on.
                            type: string
                          model:
                            description: The drive's model.
                            type: string
                          name:
                            description: The BMC's name for the drive.
                            type: string
                          state:
                            description: Enabled, Absent and so on.
                            type: string
                          type:
                            description: The drive's form factor.
                            type: string
                          vendor:
                            description: The drive's manufacturer.
                            type: string
                        type: object
                      type: array
                    name:
                      description: The BMC's name for the controller.
                      type: string
                    state:
                      description: The operator does not fill in this field.
                      type: string
                    volumes:
                      description: The controller's logical volumes.
                      items:
                        description: A logical volume.
                        properties:
                          capacity:
                            anyOf:
                            - type: integer
                            - type: string
                            description: The volume's size in bytes.
                            pattern: >-
                              ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          name:
                            description: The BMC's name for the volume.
                            type: string
                          raidType:
                            description: The volume's RAID level.
                            type: string
                          state:
                            description: Enabled, Absent and so on.
                            type: string
                          volumeUsage:
                            description: The operator does not fill in this field.
                            type: string
                        type: object
                      type: array
                  type: object
                type: array
              totalSystemMemory:
                anyOf:
                - type: integer
                - type: string
                description: The machine's memory, in whole GiB.
                pattern: >-
                  ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                x-kubernetes-int-or-string: true
            type: object
        type: object
    selectableFields:
    - jsonPath: .status.state
    - jsonPath: .status.powerState
    - jsonPath: .status.manufacturer
    - jsonPath: .status.model
    - jsonPath: .status.serialNumber
    - jsonPath: .status.biosVersion
    - jsonPath: .spec.bmcRef.name
    - jsonPath: .spec.serverClaimRef.namespace
    served: true
    storage: true
    subresources:
      status: {}
