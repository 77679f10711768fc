# Schemas that v1beta1 accepts while it preserves unknown fields, one to a document.
#
#   case:   names the CRD's API group
#   set:    JSON pointers into the CRD, and their values
#   object: fields that must come back from the server as they were sent
#   pruned: if given, what is left of them with `unknownFields: prune`
case: no-schema
set: {}
object:
  spec: {size: 1, nested: {list: [{deep: true}]}}
  extra: 1
pruned: {}
---
case: old-generator
set:
  /spec/subresources: {status: {}}
  /spec/validation/openAPIV3Schema:
    description: Widget has no root type.
    properties:
      apiVersion: {type: string}
      kind: {type: string}
      metadata: {type: object}
      spec:
        type: object
        required: [size]
        properties:
          size: {type: integer, format: int32}
          template: {type: object}
          port:
            anyOf: [{type: string}, {type: integer}]
          parts:
            type: array
            items:
              type: object
              properties:
                name: {type: string}
      status: {type: object}
object:
  extra: 1
  spec:
    size: 1
    extra: 2
    template: {extra: {deep: 3}}
    port: http
    parts: [{name: a, extra: 4}]
pruned:
  spec: {size: 1, template: {}, port: http, parts: [{name: a}]}
---
case: additional-properties-true
set:
  /spec/validation/openAPIV3Schema:
    type: object
    properties:
      spec:
        type: object
        properties:
          bare: {type: object, additionalProperties: true}
          mixed:
            type: object
            additionalProperties: true
            properties:
              known: {type: string}
object:
  spec:
    bare: {extra: {deep: [{deeper: 1}]}}
    mixed: {known: a, extra: {deep: 2}}
---
case: maps
set:
  /spec/validation/openAPIV3Schema:
    type: object
    properties:
      spec:
        type: object
        properties:
          labels: {type: object, additionalProperties: {type: string}}
          anything: {type: object, additionalProperties: {}}
          pools:
            type: object
            additionalProperties:
              type: object
              properties:
                size: {type: integer}
object:
  spec:
    labels: {a: b}
    anything: {text: a, nested: {deep: 1}}
    pools: {main: {size: 1, extra: {deep: 2}}}
---
case: arrays
set:
  /spec/validation/openAPIV3Schema:
    type: object
    properties:
      spec:
        type: object
        properties:
          bare: {type: array, items: {type: object}}
          anything: {type: array, items: {}}
          grid:
            type: array
            items:
              type: array
              items:
                type: object
                properties:
                  cell: {type: object}
object:
  spec:
    bare: [{extra: {deep: 1}}]
    anything: [a, {extra: 2}]
    grid: [[{cell: {extra: 3}, extra: 4}]]
---
case: array-without-items
set:
  /spec/validation/openAPIV3Schema:
    type: object
    properties:
      spec: {type: array}
object:
  spec: [a, {extra: {deep: 1}}]
---
case: untyped
set:
  /spec/validation/openAPIV3Schema:
    properties:
      spec:
        properties:
          empty: {}
          described: {description: Any JSON.}
          text: {pattern: ^a}
          list:
            items:
              properties:
                name: {type: string}
          map:
            additionalProperties: {type: object}
object:
  spec:
    empty: {extra: {deep: 1}}
    described: [{extra: 2}]
    text: abc
    list: [{name: a, extra: 3}]
    map: {main: {extra: 4}}
    extra: 5
---
case: root-metadata
set:
  /spec/validation/openAPIV3Schema:
    type: object
    properties:
      metadata:
        description: Standard object metadata.
        type: object
        required: [name]
        properties:
          name: {type: string, maxLength: 20}
          namespace: {type: string}
          labels: {type: object, additionalProperties: {type: string}}
      spec:
        type: object
        properties:
          metadata:
            description: Below the root this is an ordinary field.
            type: object
            properties:
              labels: {type: object}
object:
  spec:
    metadata: {labels: {a: b}, extra: 1}
---
case: int-or-string
set:
  /spec/validation/openAPIV3Schema:
    type: object
    properties:
      spec:
        type: object
        properties:
          stringFirst: {anyOf: [{type: string}, {type: integer}]}
          integerFirst: {anyOf: [{type: integer}, {type: string}]}
          exclusive: {oneOf: [{type: string}, {type: integer}]}
          limits:
            type: object
            additionalProperties: {oneOf: [{type: integer}, {type: string}]}
object:
  spec: {stringFirst: 80, integerFirst: http, exclusive: 50%, limits: {cpu: 1, memory: 1Gi}}
---
case: per-version
set:
  /spec/versions/0/storage: false
  /spec/versions/0/schema/openAPIV3Schema:
    properties:
      spec: {type: object}
  /spec/versions/1/storage: true
  /spec/versions/1/subresources: {status: {}}
  /spec/versions/1/schema/openAPIV3Schema:
    properties:
      spec:
        type: object
        properties:
          template: {type: object}
object:
  spec: {template: {extra: 1}, extra: 2}
  extra: 3
---
case: one-version-without-schema
set:
  /spec/versions/1/schema/openAPIV3Schema:
    properties:
      spec: {type: object}
object:
  spec: {extra: {deep: 1}}
---
case: no-version-with-schema
set:
  /spec/versions/0/subresources: {status: {}}
object:
  spec: {extra: {deep: 1}}
