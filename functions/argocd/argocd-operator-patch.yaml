# A merge patch that adds the krm-mend sidecar to the ArgoCD object of argocd-operator.
# The operator would revert a patch of the repo server's Deployment.
# A merge patch replaces lists, so add any sidecarContainers and volumes that you already have.
spec:
  repo:
    sidecarContainers:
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
