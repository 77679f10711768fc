apiVersion: krm-mend.dev/v1alpha1
kind: Mend
metadata:
  name: krm-mend
  annotations:
    # functions/image/build makes this image.
    config.kubernetes.io/function: |
      container:
        image: localhost/krm-mend:dev
spec:
  platform: openshift
