# helm template widget examples/helm --namespace widgets --include-crds | krm-mend
apiVersion: v2
name: widget-operator
description: A small, made-up operator with three common faults
version: 1.0.0
