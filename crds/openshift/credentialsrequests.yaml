# Generated from plugins/openshift/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: credentialsrequests.cloudcredential.openshift.io
spec:
  group: cloudcredential.openshift.io
  names:
    kind: CredentialsRequest
    listKind: CredentialsRequestList
    plural: credentialsrequests
    singular: credentialsrequest
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.secretRef.name
      name: Secret
      type: string
    - jsonPath: .status.provisioned
      name: Provisioned
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: Asks a credential operator to write a Secret for a cloud's API.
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
            description: Which credentials are wanted, and where.
            properties:
              cloudTokenPath:
                description: The path at which the pods of those ServiceAccounts find the short-lived token.
                type: string
              providerSpec:
                description: The permissions that the credentials need, in the cloud provider's own format.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              secretRef:
                description: The Secret to write.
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
              serviceAccountNames:
                description: The ServiceAccounts that will use short-lived tokens.
                items:
                  type: string
                type: array
            required:
            - secretRef
            type: object
          status:
            description: What the credential operator reports. It may add fields of its own.
            properties:
              provisioned:
                description: Whether the Secret has been written.
                type: boolean
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
    served: true
    storage: true
    subresources:
      status: {}
