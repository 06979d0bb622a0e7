# Each scenario is a policy, its binding and a request, with what Kubernetes 1.34 answers. One test holds the simulation
# to these answers and another the real server. A policy matches Pods unless it says otherwise, and NAME is the scenario's.
- name: message
  policy:
    validations:
      - {expression: "true"}
      - {expression: "has(object.metadata.annotations)", message: " needs annotations "}
  denied: "ValidatingAdmissionPolicy 'NAME' with binding 'NAME' denied request: needs annotations"
- name: no-message
  policy: {validations: [{expression: "object.spec.containers.size() > 1"}]}
  denied: "denied request: failed expression: object.spec.containers.size() > 1"
- name: message-expression
  policy:
    variables: [{name: image, expression: "object.spec.containers[0].image"}]
    validations: [{expression: "false", messageExpression: "'no ' + variables.image", message: unused}]
  denied: "denied request: no shop/web:1"
- name: broken-message-expression
  policy: {validations: [{expression: "false", messageExpression: "string(object.nope)", message: the fallback}]}
  denied: "denied request: the fallback"
- name: two-line-message-expression
  policy: {validations: [{expression: "false", messageExpression: "'a\\nb'"}]}
  denied: "denied request: failed expression: false"
- name: warn
  policy: {validations: [{expression: "false", message: careful}]}
  binding: {validationActions: [Warn, Audit]}
- name: error
  policy: {validations: [{expression: "object.spec.hostNetwork == false"}]}
  denied: "denied request: expression 'object.spec.hostNetwork == false' resulted in error: no such key: hostNetwork"
- name: ignored-error
  policy: {failurePolicy: Ignore, validations: [{expression: "object.nope == 1"}]}
- name: error-in-variable
  policy:
    variables: [{name: unused, expression: object.gone}, {name: used, expression: object.nope}]
    validations: [{expression: "variables.used == 1"}]
  denied: 'resulted in error: composited variable "used" fails to evaluate: no such key: nope'
- name: error-in-audit-annotation
  policy: {auditAnnotations: [{key: a, valueExpression: "string(object.nope)"}]}
  binding: {validationActions: [Audit]}
  denied: "denied request: expression 'string(object.nope)' resulted in error: no such key: nope"
- name: false-condition-beats-error
  policy:
    matchConditions: [{name: a, expression: "object.nope == 1"}, {name: b, expression: "false"}]
    validations: [{expression: "false"}]
- name: errors-in-conditions
  policy:
    matchConditions: [{name: a, expression: "object.a == 1"}, {name: b, expression: "object.b == 1"}]
    validations: [{expression: "true"}]
  denied: >-
    denied request: [expression 'object.a == 1' resulted in error: no such key: a,
    expression 'object.b == 1' resulted in error: no such key: b]
- name: conditions-see-no-namespace
  policy:
    matchConditions: [{name: a, expression: "namespaceObject.metadata.name != ''"}]
    validations: [{expression: "true"}]
  denied: "resulted in error: no such key: metadata"
- name: inputs
  policy:
    validations:
      - expression: "oldObject == null && request.operation == 'CREATE' && request.resource.resource == 'pods'"
      - expression: "request.namespace == 'cel' && request.name == 'web' && !has(request.subResource)"
      - expression: "request.options.kind == 'CreateOptions' && 'system:masters' in request.userInfo.groups"
      - expression: "namespaceObject.metadata.labels == {'tier': 'gold', 'kubernetes.io/metadata.name': 'cel'}"
      - expression: "namespaceObject.status.phase == 'Active' && object.spec.restartPolicy == 'Always'"
- name: authorizer
  policy:
    validations:
      - expression: "authorizer.requestResource.check('delete').allowed()"
      - expression: "!authorizer.serviceAccount('cel', 'default').group('').resource('secrets').namespace('cel').check('get').allowed()"
      - expression: "authorizer.serviceAccount('cel', 'default').path('/version').check('get').allowed()"
        message: only authenticated users may
  denied: "denied request: only authenticated users may"
- name: namespace-selector
  policy: {validations: [{expression: "false"}]}
  binding: {matchResources: {namespaceSelector: {matchLabels: {tier: bronze}}}}
- name: excluded
  policy: {validations: [{expression: "false"}]}
  binding:
    matchResources:
      excludeResourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*"], resourceNames: [web]}]
- name: cluster-scope-only
  policy: {validations: [{expression: "false"}]}
  binding:
    matchResources:
      resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*"], scope: Cluster}]
- name: params-by-name
  policy:
    paramKind: {apiVersion: v1, kind: ConfigMap}
    validations: [{expression: "false", messageExpression: "params.kind + ' ' + params.data.registry"}]
  binding: {paramRef: {name: loose, parameterNotFoundAction: Deny}}
  denied: "denied request: ConfigMap shop/"
- name: every-selected-param
  policy:
    paramKind: {apiVersion: v1, kind: ConfigMap}
    validations: [{expression: "object.spec.containers[0].image.startsWith(params.data.registry)", messageExpression: "string(params.metadata.name)"}]
  binding: {paramRef: {namespace: cel, selector: {matchLabels: {rules: images}}, parameterNotFoundAction: Deny}}
  denied: "denied request: strict"
- name: no-params-denies-even-under-warn
  policy: {paramKind: {apiVersion: v1, kind: ConfigMap}, validations: [{expression: "true"}]}
  binding: {validationActions: [Warn], paramRef: {selector: {matchLabels: {rules: none}}, parameterNotFoundAction: Deny}}
  denied: "denied request: failed to configure binding: no params found for policy binding with `Deny` parameterNotFoundAction"
- name: no-params-allowed
  policy: {paramKind: {apiVersion: v1, kind: ConfigMap}, validations: [{expression: "false"}]}
  binding: {paramRef: {selector: {matchLabels: {rules: none}}, parameterNotFoundAction: Allow}}
- name: params-are-null-with-no-reference
  policy: {paramKind: {apiVersion: v1, kind: ConfigMap}, validations: [{expression: "params == null"}]}

- name: apply-configuration
  policy:
    mutations:
      - patchType: ApplyConfiguration
        applyConfiguration:
          expression: >-
            Object{spec: Object.spec{containers: object.spec.containers.map(c,
              Object.spec.containers{name: c.name, env: [Object.spec.containers.env{name: 'A', value: c.image}]}
            ) + [Object.spec.containers{name: 'log', image: 'log:1'}]}}
  stored:
    /spec/containers/0/env: [{name: A, value: "shop/web:1"}]
    /spec/containers/0/image: shop/web:1
    /spec/containers/1/imagePullPolicy: IfNotPresent
- name: atomic-list
  policy:
    mutations:
      - patchType: ApplyConfiguration
        applyConfiguration: {expression: "Object{spec: Object.spec{containers: [Object.spec.containers{name: 'app', args: ['-v']}]}}"}
  denied: "error applying patch: invalid ApplyConfiguration: may not mutate atomic arrays, maps or structs: .spec.containers[0].args"
- name: misplaced-type
  policy:
    mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{spec: Object.metadata{hostname: 'a'}}"}}]
  denied: >-
    policy 'NAME' with binding 'NAME' denied request: type mismatch: unexpected type name "Object.metadata",
    expected "Object.spec", which matches field name path from root Object type
- name: json-patches-in-turn
  policy:
    variables: [{name: count, expression: "size(object.metadata.labels)"}]
    mutations:
      - patchType: JSONPatch
        jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/metadata/labels/' + jsonpatch.escapeKey('a.b/c'), value: string(variables.count)}]"}
      - patchType: JSONPatch
        jsonPatch:
          expression: >-
            [JSONPatch{op: 'add', path: '/metadata/labels/d', value: string(variables.count)},
             JSONPatch{op: 'copy', from: '/metadata/name', path: '/spec/hostname'},
             JSONPatch{op: 'replace', path: '/spec/containers/-1/image', value: 'other'}]
  stored: {/metadata/labels/a.b~1c: "1", /metadata/labels/d: "2", /spec/hostname: web, /spec/containers/0/image: other}
- name: failed-test
  policy:
    mutations:
      - patchType: JSONPatch
        jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/spec/hostname', value: 'a'}, JSONPatch{op: 'test', path: '/spec/subdomain', value: 'b'}]"}
  stored: {/spec/hostname: null}
- name: missing-parent
  policy:
    mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/metadata/annotations/a', value: 'b'}]"}}]
  denied: 'denied request: JSON Patch: add operation does not apply: doc is missing path: "/metadata/annotations/a": missing value'
- name: replace-what-is-missing
  policy:
    mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'replace', path: '/spec/hostname', value: 'b'}]"}}]
  stored: {/spec/hostname: b}
- name: remove-what-is-missing
  policy:
    mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'remove', path: '/spec/hostname'}]"}}]
  denied: "denied request: JSON Patch: error in remove for path: '/spec/hostname': Unable to remove nonexistent key: hostname: missing value"
- name: patch-of-the-wrong-type
  policy:
    failurePolicy: Ignore
    mutations: [{patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/spec/hostnam', value: 'b'}]"}}]
  denied: 'unknown field "spec.hostnam"'
- name: ignored-mutation
  policy:
    failurePolicy: Ignore
    mutations:
      - {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/spec/subdomain', value: object.nope}]"}}
      - {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/spec/hostname', value: 'b'}]"}}
  stored: {/spec/hostname: b}
- name: invoked-once
  policy:
    mutations: &append
      - {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/spec/hostname', value: object.spec.?hostname.orValue('') + 'x'}]"}}
  stored: {/spec/hostname: x}
- name: invoked-again
  policy: {reinvocationPolicy: IfNeeded, mutations: *append}
  stored: {/spec/hostname: xx}
