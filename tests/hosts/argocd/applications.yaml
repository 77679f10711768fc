# The cases for native.rs. Each row has an Application's `path` and its `helm`, `kustomize` or
# `directory` options. `native` is the commands that Argo CD would run in that folder, written out
# from Argo CD's source. `flags` are added to the plugin's command, as an administrator would.
#
# The Application is `widget` in the project `retail`, and deploys to the namespace `widgets` on
# Kubernetes 1.33.2. $OWN is Helm's flags for that name and namespace, $CLUSTER its flags for the
# cluster's version and APIs, and $URL the chart repository. `files` joins files into one stream.

- path: chart
  native: helm template . $OWN $CLUSTER --include-crds

- path: chart
  helm: {releaseName: till, namespace: checkout}
  native: helm template . --name-template till --namespace checkout $CLUSTER --include-crds

- path: chart
  helm: {kubeVersion: v1.30.4-eks-a737599, apiVersions: [route.openshift.io/v1]}
  native: helm template . $OWN --kube-version 1.30.4 --api-versions route.openshift.io/v1 --include-crds

- path: chart
  helm: {skipCrds: true, passCredentials: false}
  native: helm template . $OWN $CLUSTER

- path: chart
  helm: {skipTests: true, version: HELM_MAJOR}
  native: helm template . $OWN $CLUSTER --include-crds --skip-tests

- path: chart
  helm: {skipSchemaValidation: true, parameters: [{name: size, value: large}]}
  native: helm template . $OWN $CLUSTER --set size=large --include-crds --skip-schema-validation

- path: chart
  helm:
    valueFiles: [/shop/env/a.yaml, $ARGOCD_APP_NAME.yaml, ../env/eu/b.yaml, ../env/a.yaml]
  native: |
    helm template . $OWN $CLUSTER --include-crds \
      --values ../env/a.yaml --values widget.yaml --values ../env/eu/b.yaml

- path: chart
  helm:
    valueFiles: [absent.yaml, absent/*.yaml, ../env/*.yaml]
    ignoreMissingValueFiles: true
  native: helm template . $OWN $CLUSTER --include-crds --values ../env/a.yaml --values ../env/z.yaml

- path: chart
  helm: {valueFiles: ["/shop/env/**/*.yaml"]}
  native: |
    helm template . $OWN $CLUSTER --include-crds \
      --values ../env/a.yaml --values ../env/z.yaml --values ../env/eu/b.yaml

- path: chart
  helm: {valueFiles: [../env/z.yaml, "../env/[a-z].yaml"]}
  native: helm template . $OWN $CLUSTER --include-crds --values ../env/z.yaml --values ../env/a.yaml

- path: chart
  flags: [--fetch-dependencies]
  helm: {valueFiles: [URL/values.yaml]}
  native: helm template . $OWN $CLUSTER --include-crds --values "$URL/values.yaml"

- path: chart
  helm:
    parameters: [{name: first, value: parameter}]
    values: "{first: inline, second: $ARGOCD_APP_NAME}"
    valueFiles: [../env/a.yaml]
  native: |
    echo '{first: inline, second: $ARGOCD_APP_NAME}' > ../inline
    helm template . $OWN $CLUSTER --include-crds \
      --set first=parameter --values ../env/a.yaml --values ../inline

- path: chart
  helm:
    values: "second: unused"
    valuesObject: {first: {list: [1, "2", 1.5, 12345678901], text: "a/b\x7f\né"}, third: null}
  native: |
    echo '{first: {list: [1, "2", 1.5, 12345678901], text: "a/b\x7f\né"}, third: null}' > ../inline
    helm template . $OWN $CLUSTER --include-crds --values ../inline

- path: chart
  helm:
    parameters:
      - {name: first, value: "1", forceString: true}
      - {name: first, value: "2"}
      - {name: second, value: "{x,y}"}
      - {name: second, value: "true"}
      - {name: third}
      - {name: commas, value: 'a,b=c\,d'}
      - {name: list, value: "{a,b}"}
      - {name: 'labels.a\.b/c', value: "${ARGOCD_APP_REVISION_SHORT}-$ARGOCD_APP_PROJECT_NAME"}
      - {name: text, value: "$$HOME $HOME $(id) `id` --help; 'x'", forceString: true}
  native: |
    helm template . $OWN $CLUSTER --include-crds \
      --set first=2 --set second=true --set third= --set 'commas=a\,b=c\,d' --set 'list={a,b}' \
      --set 'labels.a\.b/c=0a1b2c3-retail' \
      --set-string first=1 --set-string 'text=$HOME  $(id) `id` --help; '"'x'"

- path: chart
  helm:
    fileParameters:
      - {name: first, path: motd.txt}
      - {name: second, path: "/shop/env/a,b.txt"}
      - {name: third, path: "${ARGOCD_APP_NAME}.yaml"}
    parameters: [{name: first, value: loses}]
  native: |
    helm template . $OWN $CLUSTER --include-crds --set first=loses \
      --set-file first=motd.txt --set-file 'second=../env/a\,b.txt' --set-file third=widget.yaml

- path: local
  native: helm dependency build >&2 && helm template . $OWN $CLUSTER --include-crds

- path: old
  native: helm dependency build >&2 && helm template . $OWN $CLUSTER --include-crds

- path: remote
  flags: [--fetch-dependencies]
  helm: {parameters: [{name: served.size, value: "2"}]}
  native: |
    helm repo add charts "$URL" >&2
    helm dependency build >&2
    helm template . $OWN $CLUSTER --set served.size=2 --include-crds

- path: overlay
  native: kustomize build .

- path: overlay
  kustomize: {namePrefix: eu-, nameSuffix: -v2, namespace: checkout, version: v5.8.1}
  native: |
    kustomize edit set nameprefix -- eu-
    kustomize edit set namesuffix -- -v2
    kustomize edit set namespace -- checkout
    kustomize build .

- path: overlay
  kustomize:
    images: ["web=*:$ARGOCD_APP_REVISION_SHORT", "proxy=envoy:2"]
    replicas: [{name: web, count: 3}]
  native: |
    kustomize edit set image 'web=*:0a1b2c3' proxy=envoy:2
    kustomize edit set replicas web=3
    kustomize build .

- path: overlay
  kustomize:
    replicas: [{name: web, count: "0"}]
    commonLabels: {app.kubernetes.io/instance: $ARGOCD_APP_NAME}
    commonAnnotations: {link: "https://example.com/$ARGOCD_APP_NAME?a=b,c"}
  native: |
    kustomize edit set replicas web=0
    kustomize edit add label app.kubernetes.io/instance:widget
    kustomize edit add annotation 'link:https://example.com/$ARGOCD_APP_NAME?a=b,c'
    kustomize build .

- path: overlay
  kustomize:
    commonLabels: {team: retail}
    forceCommonLabels: true
    commonAnnotations: {contact: $ARGOCD_APP_PROJECT_NAME}
    forceCommonAnnotations: true
    commonAnnotationsEnvsubst: true
  native: |
    kustomize edit add label --force team:retail
    kustomize edit add annotation --force contact:retail
    kustomize build .

- path: overlay
  kustomize: {commonLabels: {zone: eu}, labelWithoutSelector: true}
  native: kustomize edit add label --without-selector zone:eu && kustomize build .

- path: overlay
  kustomize: {commonLabels: {zone: eu}, labelWithoutSelector: true, labelIncludeTemplates: true}
  native: kustomize edit add label --without-selector --include-templates zone:eu && kustomize build .

- path: overlay
  kustomize:
    patches:
      - path: paused.yaml
      - target: {group: apps, version: v1, kind: Deployment, name: web, labelSelector: tier=front}
        patch: "- {op: replace, path: /spec/minReadySeconds, value: 2}"
      - target: {namespace: default, annotationSelector: owner=web}
        patch: "{kind: Deployment, metadata: {name: renamed}}"
        options: {allowNameChange: true}
    components: [../components/cache]
  native: |
    cat >> kustomization.yaml <<'END'
      - path: paused.yaml
      - target: {group: apps, version: v1, kind: Deployment, name: web, labelSelector: tier=front}
        patch: "- {op: replace, path: /spec/minReadySeconds, value: 2}"
      - target: {namespace: default, annotationSelector: owner=web}
        patch: "{kind: Deployment, metadata: {name: renamed}}"
        options: {allowNameChange: true}
    END
    kustomize edit add component ../components/cache
    kustomize build .

- path: base
  kustomize:
    patches: [{patch: "{apiVersion: v1, kind: Service, metadata: {name: web}, $patch: delete}"}]
  native: |
    echo '
    patches: [{patch: "{apiVersion: v1, kind: Service, metadata: {name: web}, $patch: delete}"}]' >> kustomization.yaml
    kustomize build .

- path: overlay
  kustomize: {components: [../components/absent, ../components/debug], ignoreMissingComponents: true}
  native: kustomize edit add component ../components/debug && kustomize build .

- path: overlay
  kustomize: {components: [../components/*]}
  native: kustomize edit add component '../components/*' && kustomize build .

- path: inflated
  flags: [--enable-helm]
  native: kustomize build . --enable-helm ${CLUSTER//--/--helm-}

- path: inflated
  flags: [--enable-helm]
  kustomize: {kubeVersion: "1.30.0", apiVersions: [route.openshift.io/v1]}
  native: kustomize build . --enable-helm --helm-kube-version 1.30.0 --helm-api-versions route.openshift.io/v1

- path: plain
  native: files .hidden.yaml a.yaml d.json

- path: plain
  directory: {recurse: true, jsonnet: {}, disableExtensionFilter: false}
  native: files .hidden.yaml a/b.yml a/deep/c.yaml a.yaml d.json

- path: plain
  directory: {recurse: true, include: "*.yaml", exclude: "{.*,a.yaml}"}
  native: files a/deep/c.yaml

- path: plain
  directory: {recurse: true, include: "**/*.y*ml"}
  native: files a/b.yml a/deep/c.yaml
