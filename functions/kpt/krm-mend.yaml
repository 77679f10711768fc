# The settings for the krm-mend mutator in the Kptfile beside this file.
apiVersion: krm-mend.dev/v1alpha1
kind: Mend
metadata:
  name: krm-mend
  annotations:
    # Keeps `kpt live apply` from sending this object to the cluster.
    config.kubernetes.io/local-config: "true"
# Every setting is optional: see docs/settings.md.
spec: {}
