# Registers krm-mend as a Helm 4 post-renderer plugin. Helm 3 cannot read this file and needs no
# plugin, because its --post-renderer flag takes the name of a program.
apiVersion: v1
type: postrenderer/v1
name: krm-mend
version: 0.1.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: krm-mend
