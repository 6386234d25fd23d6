# Generated from host/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: inquiries.davit.dev
spec:
  group: davit.dev
  names:
    kind: Inquiry
    listKind: InquiryList
    plural: inquiries
    singular: inquiry
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A question from davit explain, which the leader answers and removes within a
          minute.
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
            description: Which object to explain.
            properties:
              apiVersion:
                description: The object's group and version.
                type: string
              kind:
                description: Its kind.
                type: string
              name:
                description: Its name.
                type: string
              namespace:
                description: Its namespace, if it has one.
                type: string
              trace:
                description: Asks for the trace of this pass in place of the history.
                format: int64
                type: integer
            required:
            - apiVersion
            - kind
            - name
            type: object
          status:
            description: The leader's answer.
            properties:
              error:
                description: Why there is no trace.
                type: string
              outlook:
                additionalProperties:
                  type: string
                description: What each plugin that reconciles the object does with it now.
                type: object
              passes:
                description: Oldest first.
                items:
                  description: One call of a plugin.
                  properties:
                    effects:
                      description: What it asked for.
                      items:
                        description: One effect.
                        properties:
                          effect:
                            description: The request.
                            type: string
                          error:
                            description: Why it failed, if it did.
                            type: string
                          fields:
                            additionalProperties:
                              type: string
                            description: What it sets, by JSON pointer.
                            type: object
                          target:
                            description: The object that it writes, if it writes one.
                            type: string
                        required:
                        - effect
                        type: object
                      type: array
                    id:
                      description: Names its trace, on this replica.
                      format: int64
                      type: integer
                    object:
                      description: What it was reconciling.
                      type: string
                    outcome:
                      description: How it ended.
                      type: string
                    plugin:
                      description: Whose call it was.
                      type: string
                    time:
                      description: When it began.
                      type: string
                    version:
                      description: The plugin's version, and the start of its digest.
                      type: string
                    wokenBy:
                      description: What led to it.
                      type: string
                  required:
                  - id
                  - time
                  - plugin
                  - version
                  - object
                  - wokenBy
                  - outcome
                  type: object
                type: array
              replica:
                description: The replica that answered.
                type: string
              trace:
                description: The trace, as gzip in base64.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
