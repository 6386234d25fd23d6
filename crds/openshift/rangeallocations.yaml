# Generated from plugins/openshift/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rangeallocations.security.internal.openshift.io
spec:
  group: security.internal.openshift.io
  names:
    kind: RangeAllocation
    listKind: RangeAllocationList
    plural: rangeallocations
    singular: rangeallocation
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .range
      name: Range
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: Which blocks of a range are taken.
        properties:
          apiVersion:
            description: The group and version of this object.
            type: string
          data:
            description: A big-endian number in base64. Its bit i is set if block i is taken.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          range:
            description: The range and the size of its blocks, as first-last/size.
            type: string
        type: object
    served: true
    storage: true
    subresources: {}
