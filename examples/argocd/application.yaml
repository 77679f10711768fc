apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: widget-operator
  namespace: argocd
spec:
  project: default
  source:
    # Replace with a repository that holds examples/.
    repoURL: https://git.example.com/platform.git
    targetRevision: HEAD
    path: examples/argocd/app
    plugin:
      name: krm-mend
      parameters:
        # The operator also makes its own Deployment an owner, which no manifest reveals.
        - name: owners
          array: [deployments.apps]
  destination:
    server: https://kubernetes.default.svc
    namespace: widgets
  syncPolicy:
    syncOptions: [CreateNamespace=true]
  # The server drops an explicit false, which Argo CD 3 would show as OutOfSync.
  ignoreDifferences:
    - group: apiextensions.k8s.io
      kind: CustomResourceDefinition
      jsonPointers: [/spec/preserveUnknownFields]
