# Small bundles that each need a repair, and that hold between them the fields that rules read.
# A test gives every field of each a wrong type in turn.
apiVersion: v1
kind: List
items:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: widgets.example.com
    annotations: {cert-manager.io/inject-ca-from: system/serving, krm-mend.dev/skip: crd-size}
  spec:
    group: example.com
    names: {kind: Widget, plural: widgets}
    scope: Namespaced
    preserveUnknownFields: true
    conversion:
      strategy: Webhook
      webhook:
        conversionReviewVersions: [v1]
        clientConfig: {caBundle: Cg==, service: {namespace: system, name: webhook}}
    versions:
    - name: v1
      schema:
        openAPIV3Schema:
          properties:
            metadata: {type: object, properties: {name: {type: string}, labels: {type: object}}}
            port: {anyOf: [{type: integer}, {type: string}], default: 1}
            list: {type: array, items: {type: object, additionalProperties: {type: object}}}
            open: {type: object, x-kubernetes-preserve-unknown-fields: false}
- {apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {namespace: system, name: serving}}
---
apiVersion: v1
kind: List
items:
- apiVersion: apiextensions.k8s.io/v1beta1
  kind: CustomResourceDefinition
  metadata: {name: gadgets.example.com}
  spec:
    conversion:
      strategy: Webhook
      webhookClientConfig: {service: {namespace: system, name: webhook}}
    validation: {openAPIV3Schema: {properties: {spec: {type: object}}}}
    versions: [{name: v1}]
- apiVersion: admissionregistration.k8s.io/v1beta1
  kind: ValidatingWebhookConfiguration
  metadata: {name: validator}
  webhooks:
  - name: gadgets.example.com
    clientConfig: {caBundle: Cg==, service: {namespace: system, name: webhook, path: /validate-x}}
    rules: [{operations: [CREATE, DELETE]}, {operations: [DELETE]}, {operations: ["*"]}]
  - clientConfig: {url: https://example.com/validate-y}
    rules: [{operations: [DELETE]}]
- {apiVersion: v1, kind: Service, metadata: {namespace: system, name: webhook}}
---
apiVersion: v1
kind: List
items:
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: part, labels: {part: "true"}}
  rules:
  - {apiGroups: [example.com], resources: [widgets], resourceNames: [one], verbs: [update]}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: whole}
  aggregationRule:
    clusterRoleSelectors:
    - matchLabels: {part: "true"}
      matchExpressions: [{key: part, operator: In, values: ["true"]}]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {namespace: system, name: whole}
  roleRef: {kind: ClusterRole, name: whole}
  subjects:
  - {kind: ServiceAccount, namespace: system, name: manager}
  - {kind: Group, name: "system:serviceaccounts:system"}
---
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {name: widgets.v1}
spec:
  webhookdefinitions: [{type: ConversionWebhook, conversionCRDs: [widgets.example.com]}]
  install:
    spec:
      permissions:
      - serviceAccountName: manager
        rules: [{apiGroups: [example.com], resources: [widgets/status], verbs: [patch]}]
      clusterPermissions:
      - serviceAccountName: manager
        rules: [{apiGroups: [example.com], resources: [gadgets], verbs: [update]}]
