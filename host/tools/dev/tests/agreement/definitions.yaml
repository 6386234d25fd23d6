# The definitions of the tests. Their versions are alpha, which keeps them out of the table of built-in kinds.
own:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: gadgets.example.com}
    spec:
      group: example.com
      scope: Namespaced
      names: {plural: gadgets, kind: Gadget}
      versions:
        - name: v1alpha1
          served: true
          storage: true
          selectableFields: [{jsonPath: .spec.mode}, {jsonPath: .spec.replicas}]
          subresources:
            status: {}
            scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas, labelSelectorPath: .status.selector}
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: object
                  required: [size]
                  properties:
                    size: {type: integer, minimum: 1, maximum: 10}
                    mode: {type: string, enum: [Auto, Manual], default: Auto}
                    note: {type: string, nullable: true, maxLength: 5, pattern: "^[a-z]+$"}
                    serial: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}], maxLength: 9}
                    replicas: {type: integer, format: int32}
                    ratio: {type: number, maximum: 1, exclusiveMaximum: true}
                    limit: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
                    tags: {type: array, items: {type: string}, x-kubernetes-list-type: set}
                    args: {type: array, items: {type: string}, maxItems: 2}
                    ports:
                      type: array
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [port, protocol]
                      items:
                        type: object
                        required: [port]
                        properties:
                          port: {type: integer}
                          protocol: {type: string, default: TCP}
                          name: {type: string}
                          weight: {type: integer, default: 1}
                    selector: {type: object, additionalProperties: {type: string}, x-kubernetes-map-type: atomic}
                    limits: {type: object, additionalProperties: {type: integer}}
                    tuning: {type: object, properties: {label: {type: string}, level: {type: integer, default: 3}}}
                    free: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    source:
                      type: object
                      properties: {url: {type: string}, path: {type: string}}
                      oneOf: [{required: [url]}, {required: [path]}]
                    template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
                status:
                  type: object
                  properties:
                    replicas: {type: integer}
                    selector: {type: string}
                    conditions:
                      type: array
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [type]
                      items: {type: object, required: [type], properties: {type: {type: string}, since: {type: string, format: date-time}}}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: notes.example.com}
    spec:
      group: example.com
      scope: Cluster
      names: {plural: notes, kind: Note}
      versions:
        - name: v1alpha1
          served: true
          storage: true
          schema:
            openAPIV3Schema:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                text: {type: string}
                metadata: {type: object, properties: {name: {type: string, maxLength: 20}}}

# Schemas of a field, each with the path that its refusal must name. An empty path means that the schema is valid.
fields:
  - ["oneOf[0].const", {type: string, oneOf: [{const: A}, {const: B}]}]
  - ["oneOf[0].description", {type: string, oneOf: [{enum: [A], description: a}]}]
  - ["anyOf[0].type", {type: string, anyOf: [{type: string}]}]
  - ["not.default", {type: string, not: {default: a}}]
  - [$ref, {type: object, $ref: "#/definitions/a"}]
  - [type, {description: untyped}]
  - [type, {type: [string, "null"]}]
  - [type, {type: "null"}]
  - [items, {type: array}]
  - [items, {type: array, items: [{type: string}]}]
  - [items.type, {type: array, items: {}}]
  - [uniqueItems, {type: array, items: {type: string}, uniqueItems: true}]
  - [additionalProperties, {type: object, properties: {a: {type: string}}, additionalProperties: false}]
  - [additionalProperties, {type: object, properties: {a: {type: string}}, additionalProperties: {type: string}}]
  - [patternProperties, {type: object, patternProperties: {a: {type: string}}}]
  - [examples, {type: string, examples: [a]}]
  - [deprecated, {type: string, deprecated: true}]
  - [exclusiveMinimum, {type: integer, exclusiveMinimum: 1}]
  - [pattern, {type: string, pattern: "^(?!a)"}]
  - [default, {type: string, default: 1}]
  - [default, {type: string, enum: [a], default: b}]
  - [default, {type: object, default: {a: 1}}]
  - [default.a, {type: object, required: [a], properties: {a: {type: string}}, default: {}}]
  - [x-kubernetes-preserve-unknown-fields, {type: object, x-kubernetes-preserve-unknown-fields: false}]
  - [properties, {type: object, x-kubernetes-embedded-resource: true}]
  - [type, {type: string, x-kubernetes-list-type: set}]
  - [type, {type: string, x-kubernetes-map-type: atomic}]
  - [items, {type: array, x-kubernetes-list-type: set, items: {type: object}}]
  - [x-kubernetes-list-map-keys, {type: array, x-kubernetes-list-type: map, items: {type: object}}]
  - [x-kubernetes-list-map-keys, {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a], items: {type: object}}]
  - - x-kubernetes-list-map-keys
    - {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a], items: {type: object, properties: {a: {type: string}}}}
  - ["", {type: string, oneOf: [{enum: [A]}, {enum: [B]}]}]
  - ["", {type: object, oneOf: [{properties: {a: {minLength: 1}}}]}]
  - ["", {type: object, additionalProperties: false}]
  - ["", {type: object, properties: {a: {type: string}}, additionalProperties: true}]
  - ["", {type: integer, format: uint32, minimum: 0}]
  - ["", {type: string, nullable: true, default: null, pattern: "^a{2}{x$"}]
  - ["", {type: array, items: {type: string}, uniqueItems: false}]
  - ["", {x-kubernetes-preserve-unknown-fields: true}]
  - ["", {x-kubernetes-int-or-string: true, allOf: [{anyOf: [{type: integer}, {type: string}]}]}]
  - ["", {type: object, properties: {a: {type: string, default: a}}, default: {}}]

# Changes to the whole definition, and then to its version, in the same form.
definitions:
  - [metadata.name, {metadata: {name: other.example.com}}]
  - [spec.group, {metadata: {name: trials.example}, spec: {group: example}}]
  - [api-approved, {metadata: {name: trials.a.k8s.io}, spec: {group: a.k8s.io}}]
  - ["", {metadata: {name: trials.a.k8s.io, annotations: {api-approved.kubernetes.io: unapproved}}, spec: {group: a.k8s.io}}]
  - ["", {metadata: {name: trials.a.x-k8s.io}, spec: {group: a.x-k8s.io}}]
  - [spec.names.kind, {spec: {names: {kind: A_b}}}]
  - [spec.names.shortNames, {spec: {names: {shortNames: [T]}}}]
  - [spec.scope, {spec: {scope: Global}}]
  - [spec.versions, {spec: {versions: []}}]
  - [spec.unknown, {spec: {unknown: 1}}]
versions:
  - [name, {name: V1}]
  - [spec.versions, {storage: false}]
  - [openAPIV3Schema, {schema: null}]
  - ["properties[metadata]", {schema: {openAPIV3Schema: {properties: {metadata: {properties: {labels: {type: object}}}}}}}]
  - ["properties[metadata]", {schema: {openAPIV3Schema: {properties: {metadata: {description: a}}}}}]
  - ["oneOf[0].properties[a]", {schema: {openAPIV3Schema: {oneOf: [{properties: {a: {minLength: 1}}}]}}}]
  - [oneOf, {subresources: {status: {}}, schema: {openAPIV3Schema: {oneOf: [{required: [text]}]}}}]
  - [specReplicasPath, {subresources: {scale: {specReplicasPath: .a, statusReplicasPath: .status.a}}}]
  - ["additionalPrinterColumns[0].type", {additionalPrinterColumns: [{name: A, type: text, jsonPath: .text}]}]
  - ["selectableFields[0]", {selectableFields: [{jsonPath: .missing}]}]
