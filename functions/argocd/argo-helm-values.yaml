# Values for argo-helm's argo-cd chart that add the krm-mend sidecar to Argo CD's repo server.
# Helm replaces lists, so add any extraContainers and volumes that you already have.
repoServer:
  extraContainers:
    - name: krm-mend
      # Replace with the image that you built from the Containerfile beside this file.
      image: localhost/krm-mend-argocd:dev
      command: [/var/run/argocd/argocd-cmp-server]
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
      volumeMounts:
        - {name: var-files, mountPath: /var/run/argocd}
        - {name: plugins, mountPath: /home/argocd/cmp-server/plugins}
        # A separate volume, because the repo server's own /tmp holds every repository.
        - {name: krm-mend-tmp, mountPath: /tmp}
  volumes:
    - name: krm-mend-tmp
      emptyDir: {}
