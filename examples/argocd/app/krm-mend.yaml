# Settings that belong with the manifests. The Application's parameters win over them.
apiVersion: krm-mend.dev/v1alpha1
kind: Mend
metadata:
  name: krm-mend
spec:
  # The cluster first got this CRD as v1beta1, so the upgrade has to say false.
  preserveUnknownFieldsPolicy: explicit
