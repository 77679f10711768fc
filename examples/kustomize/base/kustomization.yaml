# The operator as its authors ship it. Nothing in this folder knows of krm-mend.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - crd.yaml
  - rbac.yaml
  - manager.yaml
configurations:
  - references.yaml
