apiVersion: v1
kind: Service
metadata:
  name: webhook
  namespace: system
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: widget-webhook-tls
spec:
  selector: {app: widget-operator}
  ports:
    - {port: 443, targetPort: 9443}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: operator
  namespace: system
spec:
  selector:
    matchLabels: {app: widget-operator}
  template:
    metadata:
      labels: {app: widget-operator}
    spec:
      serviceAccountName: operator
      containers:
        - name: manager
          image: example.com/widget-operator:1.0.0
