# Generated from plugins/metal/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bmcsecrets.metal.ironcore.dev
spec:
  group: metal.ironcore.dev
  names:
    kind: BMCSecret
    listKind: BMCSecretList
    plural: bmcsecrets
    shortNames:
    - bmcsec
    singular: bmcsecret
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The login for one or more BMCs.
        properties:
          apiVersion:
            description: The group and version of this object.
            type: string
          data:
            additionalProperties:
              format: byte
              type: string
            description: The keys username and password, in base64.
            type: object
          immutable:
            description: If true, the admission webhook refuses changes to the contents.
            type: boolean
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          stringData:
            additionalProperties:
              type: string
            description: The same keys as plain text. A key in data takes precedence.
            type: object
          type:
            description: A hint for other programs. The operator does not read it.
            type: string
        type: object
    served: true
    storage: true
    subresources:
      status: {}
