# Registers krm-mend as an Argo CD config management plugin. The Containerfile copies this file into
# the sidecar's image.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: krm-mend
# `version` is unset, because every Application would have to include it in the plugin's name.
# `discover` is unset, so the plugin renders only the Applications that name it.
spec:
  generate:
    # Add --enable-helm for kustomize's helmCharts, and --fetch-dependencies for remote charts.
    command: [krm-mend, argocd]
  parameters:
    static:
      - name: kubernetesVersion
        title: Kubernetes version
        tooltip: Such as 1.34. By default, the version of the destination cluster.
      - name: platform
        title: Platform
        tooltip: kubernetes or openshift. By default, openshift if the cluster serves its APIs.
      - name: deployer
        title: Deployer
        tooltip: What applies the manifests. The plugin already sets this to argocd.
      - name: owners
        title: Extra owners
        tooltip: Also grant update on RESOURCE/finalizers. Each is RESOURCE[.GROUP][=[NAMESPACE/]ACCOUNT], such as deployments.apps.
        collectionType: array
      - name: notOwners
        title: Not owners
        tooltip: Never guess that these resources are owners. Each is RESOURCE[.GROUP], such as reports.example.com.
        collectionType: array
      - name: inferOwners
        title: Owners to infer
        tooltip: likely, strong, possible or none. The lowest confidence at which an inferred owner's finalizers are granted.
      - name: caBundlePolicy
        title: caBundle policy
        tooltip: auto, placeholder or omit. Whether a conversion webhook with no CA gets a placeholder caBundle.
      - name: caCertificate
        title: CA certificate
        tooltip: A PEM certificate, plain or base64, for conversion webhooks that have no CA injector.
      - name: preserveUnknownFieldsPolicy
        title: preserveUnknownFields policy
        tooltip: auto, explicit or omit. Whether a v1 CRD sets the field to false or omits it.
      - name: unknownFields
        title: Unknown fields
        tooltip: keep or prune. What happens to fields outside a CRD's schema when preserveUnknownFields becomes false.
      - name: webhookSideEffects
        title: Side effects of migrated webhooks
        tooltip: None or NoneOnDryRun. The sideEffects value, which v1 requires, for v1beta1 webhooks that have neither.
      - name: strayFields
        title: Unknown fields of built-in kinds
        tooltip: report or remove. What to do with a field that the cluster's version of a built-in kind does not have.
      - name: fixedIds
        title: Fixed user and group IDs
        tooltip: report, remove-stateless or remove. What to do with user and group IDs that OpenShift would refuse.
      - name: podSecurity
        title: Pod Security level
        tooltip: baseline, restricted or privileged. The level that the namespaces enforce. Pods get the unset fields that it requires.
      - name: assumeNonRoot
        title: Images do not run as root
        tooltip: true or false. With true, a container with no runAsUser can get runAsNonRoot.
      - name: podSecurityPolicies
        title: PodSecurityPolicies
        tooltip: report or drop. What to do with a PodSecurityPolicy that the cluster no longer serves.
      - name: retiredImages
        title: Retired images
        tooltip: report or update. What to do with an image whose registry closed, and that has a known copy.
      - name: shortImageNames
        title: Short image names
        tooltip: keep or qualify. Whether an image name with no host gets docker.io/.
      - name: reportOnly
        title: Report without repairing
        tooltip: Each is RULE[:Kind/[namespace/]name].
        collectionType: array
      - name: skip
        title: Neither report nor repair
        tooltip: Each is RULE[:Kind/[namespace/]name].
        collectionType: array
      - name: helm
        title: Helm options
        tooltip: The fields that you would put under spec.source.helm, as YAML.
      - name: kustomize
        title: Kustomize options
        tooltip: The fields that you would put under spec.source.kustomize, as YAML.
      - name: directory
        title: Directory options
        tooltip: The fields that you would put under spec.source.directory, as YAML.
      - name: helmValuesFiles
        title: Helm values files
        tooltip: Paths in the repository, relative to the chart. A later file overrides an earlier one.
        collectionType: array
      - name: helmValues
        title: Helm values
        tooltip: YAML that overrides the values files.
