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
                description: The object's kind.
                type: string
              name:
                description: The object's name.
                type: string
              namespace:
                description: The object's namespace, if it has one.
                type: string
              trace:
                description: The id of a pass whose trace is wanted in place of the object's history.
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
                description: Why the requested trace cannot be given.
                type: string
              outlook:
                additionalProperties:
                  type: string
                description: >-
                  By plugin, what each plugin that reconciles the object is doing with it at
                  present.
                type: object
              passes:
                description: The recent plugin calls that concern the object, oldest first.
                items:
                  description: One call of a plugin.
                  properties:
                    effects:
                      description: The effects that the plugin asked for.
                      items:
                        description: One effect that a plugin asked for.
                        properties:
                          effect:
                            description: A summary of the request.
                            type: string
                          error:
                            description: Why the effect failed, if it did.
                            type: string
                          fields:
                            additionalProperties:
                              type: string
                            description: The values that the effect sets, by JSON pointer.
                            type: object
                          isConflict:
                            description: >-
                              Whether it failed only because the object had changed, which calls for another
                              try.
                            type: boolean
                          target:
                            description: The Kubernetes object that the effect writes, if any.
                            type: string
                        required:
                        - effect
                        type: object
                      type: array
                    failure:
                      description: >-
                        Why the call failed or had an effect refused. A conflict, which only calls for
                        another try, is left out.
                      type: string
                    id:
                      description: The id of the call's trace, which is valid only on this replica.
                      format: int64
                      type: integer
                    object:
                      description: The object that the plugin was reconciling.
                      type: string
                    outcome:
                      description: How the call ended.
                      type: string
                    plugin:
                      description: The plugin that was called.
                      type: string
                    sentences:
                      description: What the plugin said of its steps, in the Events that it recorded.
                      items:
                        description: The message of an Event.
                        properties:
                          isWarning:
                            description: Whether the Event's type is Warning.
                            type: boolean
                          object:
                            description: The object that the Event is about.
                            type: string
                          text:
                            description: The Event's message.
                            type: string
                          time:
                            description: When the Event was recorded.
                            type: string
                        required:
                        - time
                        - object
                        - isWarning
                        - text
                        type: object
                      type: array
                    time:
                      description: When the call began.
                      type: string
                    version:
                      description: The plugin's version, and the start of its digest.
                      type: string
                    wokenBy:
                      description: What triggered the call.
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
              since:
                description: The time from which no call is missing in passes.
                type: string
              trace:
                description: The requested trace, as gzip in base64.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
