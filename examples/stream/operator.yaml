# The install manifest of a small, made-up operator. It has three common faults.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
  annotations:
    cert-manager.io/inject-ca-from: widgets/widget-webhook
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  # Earlier releases created this CRD as apiextensions.k8s.io/v1beta1.
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig:
        caBundle: Cg==
        service: {namespace: widgets, name: widget-webhook, path: /convert, port: 443}
  versions:
    - name: v1alpha1
      served: true
      storage: false
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: v1
kind: Namespace
metadata:
  name: widgets
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: widget-operator
  namespace: widgets
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: widget-operator
rules:
  # Each Widget owns one ConfigMap.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [example.com]
    resources: [widgets, widgets/status]
    verbs: [get, list, watch, update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: widget-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: widget-operator}
subjects:
  - {kind: ServiceAccount, name: widget-operator, namespace: widgets}
---
apiVersion: v1
kind: Service
metadata:
  name: widget-webhook
  namespace: widgets
spec:
  selector: {app: widget-operator}
  ports:
    - {port: 443, targetPort: 9443}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: widget-webhook
  namespace: widgets
spec:
  secretName: widget-webhook-tls
  dnsNames: [widget-webhook.widgets.svc]
  issuerRef: {kind: ClusterIssuer, name: self-signed}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: widget-operator
  namespace: widgets
spec:
  selector:
    matchLabels: {app: widget-operator}
  template:
    metadata:
      labels: {app: widget-operator}
    spec:
      serviceAccountName: widget-operator
      containers:
        - name: manager
          image: example.com/widget-operator:1.0.0
          volumeMounts:
            - {name: tls, mountPath: /etc/webhook, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: widget-webhook-tls}
