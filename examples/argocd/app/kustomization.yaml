# No transformer is listed: the plugin builds this folder, then repairs the result.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: widgets
namePrefix: widget-
resources:
  - ../../kustomize/base
