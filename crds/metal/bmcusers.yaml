# Generated from plugins/metal/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bmcusers.metal.ironcore.dev
spec:
  group: metal.ironcore.dev
  names:
    kind: BMCUser
    listKind: BMCUserList
    plural: bmcusers
    shortNames:
    - bmcu
    singular: bmcuser
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.id
      name: ID
      type: string
    - jsonPath: .spec.userName
      name: UserName
      type: string
    - jsonPath: .spec.roleID
      name: RoleID
      type: string
    - jsonPath: .status.lastRotation
      name: LastRotation
      type: date
    - jsonPath: .status.passwordExpiration
      name: PasswordExpiration
      type: date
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
        description: An account on a BMC, with a password that can rotate.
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
            description: The account, and the BMC that should have it.
            properties:
              bmcRef:
                description: The BMC. Without it, nothing is done.
                properties:
                  name:
                    default: ""
                    description: The object's name.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              bmcSecretRef:
                description: >-
                  The BMCSecret with the password that the account should have. The operator
                  fills it in if it is left out, and changes it at each rotation.
                properties:
                  name:
                    default: ""
                    description: The object's name.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              description:
                description: A note for people. The operator does not read it.
                type: string
              roleID:
                description: The account's Redfish role, such as Administrator, Operator or ReadOnly.
                type: string
              rotationPeriod:
                description: >-
                  How often the password is replaced, such as 720h. If left out, it is replaced
                  only on request or on expiry.
                type: string
              userName:
                description: The account's user name.
                type: string
            required:
            - userName
            - roleID
            type: object
          status:
            description: The account as last seen.
            properties:
              conditions:
                description: Ready tells whether the account is as the spec asks, or why not.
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
              effectiveBMCSecretRef:
                description: The BMCSecret that is known to log in.
                properties:
                  name:
                    default: ""
                    description: The object's name.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              id:
                description: The account's Id on the BMC.
                type: string
              lastRotation:
                description: When the password was last set.
                format: date-time
                type: string
              passwordExpiration:
                description: When the BMC says that the password expires.
                format: date-time
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
