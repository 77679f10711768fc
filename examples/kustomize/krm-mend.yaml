apiVersion: krm-mend.dev/v1alpha1
kind: Mend
metadata:
  name: krm-mend
  annotations:
    config.kubernetes.io/function: |
      exec:
        path: krm-mend
spec:
  platform: openshift
  kubernetesVersion: "1.34"
