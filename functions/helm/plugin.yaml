# For Helm 4. Helm 3 cannot read this file and does not need it: it takes the program itself.
apiVersion: v1
type: postrenderer/v1
name: krm-mend
version: 0.1.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: krm-mend
