# A CRD, and then the `spec` of each Widget to try.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.chain.example.com}
spec:
  group: chain.example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: {type: object, properties: {ready: {type: boolean}}}
          spec:
            type: object
            required: [size]
            x-kubernetes-validations:
            - {rule: "self.replicas <= self.size", message: replicas must fit}
            - {rule: "!has(self.max__dash__load) || self.max__dash__load * 2.0 < 3.0", fieldPath: .max-load}
            - {rule: "!has(self.timeout) || self.timeout < duration('1m')", messageExpression: "'too slow for ' + self.mode", reason: FieldValueForbidden}
            properties:
              size: {type: integer, minimum: 1, maximum: 10}
              replicas: {type: integer, default: 1}
              mode: {type: string, enum: [fast, safe], default: safe}
              max-load: {type: number}
              timeout: {type: string, format: duration}
              since: {type: string, format: date-time}
              owner: {type: string, pattern: '^[a-z]+$', minLength: 2, maxLength: 8, x-kubernetes-validations: [{rule: self == oldSelf, message: owner is immutable}]}
              formats:
                type: object
                properties:
                  uri: {type: string, format: uri}
                  email: {type: string, format: email}
                  hostname: {type: string, format: hostname}
                  mac: {type: string, format: mac}
                  duration: {type: string, format: duration}
                  date: {type: string, format: date}
                  byte: {type: string, format: byte}
                  ipv4: {type: string, format: ipv4}
                  cidr: {type: string, format: cidr}
                  uuid: {type: string, format: uuid}
                  short: {type: string, format: k8s-short-name}
              note: {type: string, nullable: true}
              port: {x-kubernetes-int-or-string: true}
              tags: {type: array, maxItems: 2, items: {type: string}, x-kubernetes-list-type: set}
              limits: {type: object, additionalProperties: {type: integer}}
              extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
              embedded: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
              retry: {type: object, default: {}, properties: {times: {type: integer, default: 3, multipleOf: 3}}}
              source: {type: object, properties: {git: {type: string}, url: {type: string}}, oneOf: [{required: [git]}, {required: [url]}]}
              parts:
                type: array
                maxItems: 10
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties: {name: {type: string, maxLength: 10}, weight: {type: integer, default: 5}}
                  x-kubernetes-validations: [{rule: "self.name != 'none'"}]
---
- {size: 1}
- {size: 2, mode: null, note: null, owner: null, tags: [], limits: {}, port: 0}
- {size: 3, replicas: 3, max-load: 1, timeout: 30s, since: "2026-01-02T03:04:05Z", port: http, owner: ann}
- {size: 1, extra: {any: {thing: [1, null]}}, parts: [{name: a}, {name: b, weight: 0}], source: {git: a}}
- {size: 1, embedded: {apiVersion: v1, kind: Any, metadata: {name: a}, more: 1}}
- {}
- {size: 0}
- {size: 11}
- {size: "1"}
- {size: 1.5}
- {size: 1, replicas: 2}
- {size: 1, max-load: 2}
- {size: 1, timeout: 2m}
- {size: 1, since: yesterday}
- {size: 1, mode: quick}
- {size: 1, owner: Ann}
- {size: 1, owner: a}
- {size: 1, owner: abcdefghi}
- {size: 1, port: true}
- {size: 1, tags: [a, a]}
- {size: 1, tags: [a, b, c]}
- {size: 1, limits: {a: b}}
- {size: 1, retry: {times: 4}}
- {size: 1, source: {git: a, url: b}}
- {size: 1, parts: [{name: a}, {name: a}]}
- {size: 1, parts: [{weight: 1}]}
- {size: 1, parts: [{name: none}]}
- {size: 1, replica: 1}
