# Runs krm-mend in `kustomize build`. Copy this file beside a kustomization, and list the copy
# under `transformers`.
apiVersion: krm-mend.dev/v1alpha1
kind: Mend
metadata:
  name: krm-mend
  annotations:
    # kustomize silently skips this function unless you pass --enable-exec.
    config.kubernetes.io/function: |
      exec:
        path: krm-mend
# Every setting is optional: see docs/settings.md.
spec: {}
