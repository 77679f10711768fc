# helm template widget examples/helm -n widgets | krm-mend patch --into examples/flux/release.yaml
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: widget
  namespace: widgets
spec:
  interval: 10m
  releaseName: widget
  chart:
    spec:
      chart: ./examples/helm
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
  # No post-renderer sees a chart's crds/, so a Kustomization deploys the repaired CRD.
  install:
    crds: Skip
  upgrade:
    crds: Skip
  values:
    replicas: 2
