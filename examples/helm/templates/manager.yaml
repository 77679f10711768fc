apiVersion: v1
kind: Service
metadata:
  # Helm does not template crds/, so the name that the CRD calls is fixed.
  name: widget-webhook
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: widget-webhook-tls
spec:
  selector:
    app: {{ .Release.Name }}-operator
  ports:
    - {port: 443, targetPort: 9443}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-operator
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      app: {{ .Release.Name }}-operator
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}-operator
    spec:
      serviceAccountName: {{ .Release.Name }}-operator
      containers:
        - name: manager
          image: {{ .Values.image | quote }}
