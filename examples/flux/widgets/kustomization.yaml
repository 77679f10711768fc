# The base could as well be a URL. Nothing in it is edited.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: widgets
namePrefix: widget-
resources:
  - ../../kustomize/base
