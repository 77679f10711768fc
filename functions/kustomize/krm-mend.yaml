# Copy this file beside a kustomization, and list it there under `transformers`.
apiVersion: krm-mend.dev/v1alpha1
kind: Mend
metadata:
  name: krm-mend
  annotations:
    # kustomize skips this without a word unless it gets --enable-exec.
    config.kubernetes.io/function: |
      exec:
        path: krm-mend
# Every setting is optional: see docs/settings.md.
spec: {}
