# krm-mend patch --into examples/flux/widgets.yaml examples/flux/widgets
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: widgets
  namespace: flux-system
spec:
  interval: 10m
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
  path: ./examples/flux/widgets
  patches:
    # krm-mend leaves a patch of your own as it is.
    - target:
        kind: Deployment
      patch: |
        - {op: add, path: /spec/replicas, value: 2}
