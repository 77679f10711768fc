# The files that the Applications of applications.yaml render, by path. URL is the chart repository.
shop/chart/Chart.yaml: "{apiVersion: v2, name: shop, version: 1.0.0}"
shop/chart/values.yaml: "{first: chart, second: chart, third: chart, size: 1}"
shop/chart/values.schema.json: '{"properties": {"size": {"type": "integer"}}}'
shop/chart/crds/crd.yaml: |
  {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a.example.com}}
shop/chart/templates/seen.yaml: &seen |
  apiVersion: v1
  kind: ConfigMap
  metadata: {name: {{ .Release.Name }}-{{ .Chart.Name }}, namespace: {{ .Release.Namespace }}}
  data:
    values: {{ toJson .Values | quote }}
    version: {{ .Capabilities.KubeVersion.Version }}
    deployments: {{ .Capabilities.APIVersions.Has "apps/v1/Deployment" | quote }}
    routes: {{ .Capabilities.APIVersions.Has "route.openshift.io/v1" | quote }}
shop/chart/templates/test.yaml: |
  {apiVersion: v1, kind: Pod, metadata: {name: test, annotations: {helm.sh/hook: test}}}
shop/chart/motd.txt: "two\nlines, as they are"
shop/chart/widget.yaml: "{first: own, second: own}"
shop/env/a.yaml: "{first: a, second: a, third: a}"
shop/env/z.yaml: "{first: z, second: z}"
shop/env/eu/b.yaml: "{first: b}"
shop/env/a,b.txt: "a name with a comma"

shop/lib/Chart.yaml: "{apiVersion: v2, name: lib, version: 1.0.0}"
shop/lib/values.yaml: "{}"
shop/lib/templates/seen.yaml: *seen
shop/served/Chart.yaml: "{apiVersion: v2, name: served, version: 1.0.0}"
shop/served/values.yaml: "{}"
shop/served/templates/seen.yaml: *seen
shop/local/Chart.yaml: |
  {apiVersion: v2, name: local, version: 1.0.0,
   dependencies: [{name: lib, version: 1.0.0, repository: "file://../lib"}]}
shop/old/Chart.yaml: "{apiVersion: v1, name: old, version: 1.0.0}"
shop/old/requirements.yaml: |
  dependencies: [{name: lib, alias: other, version: 1.0.0, repository: "file://../lib"}]
shop/remote/Chart.yaml: |
  {apiVersion: v2, name: remote, version: 1.0.0,
   dependencies: [{name: lib, version: 1.0.0, repository: "file://../lib"},
                  {name: served, version: 1.x, repository: "URL"}]}

shop/base/kustomization.yaml: "resources: [app.yaml]"
shop/base/app.yaml: |
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, labels: {tier: front}, annotations: {owner: web}}
  spec:
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec: {containers: [{name: web, image: "web:1"}, {name: proxy, image: "proxy:1"}]}
  ---
  {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}
shop/overlay/kustomization.yaml: |
  # A comment, which an edit has to get past.
  resources: [../base]
  namePrefix: own-
  images: [{name: web, newName: registry.example.com/web}]
  commonLabels: {team: own}
  commonAnnotations: {contact: own}
  patches:
    - target: {kind: Deployment}
      patch: '- {op: add, path: /spec/minReadySeconds, value: 1}'
shop/overlay/paused.yaml: |
  {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {paused: true}}
shop/components/cache/kustomization.yaml: |
  {kind: Component, configMapGenerator: [{name: cache, literals: [size=1]}]}
shop/components/debug/kustomization.yaml: |
  {kind: Component, configMapGenerator: [{name: debug, literals: [level=2]}]}
shop/inflated/kustomization.yaml: |
  helmCharts: [{name: lib, releaseName: x}, {name: served, version: 1.0.0, repo: "URL", releaseName: z}]
shop/inflated/charts/lib/Chart.yaml: "{apiVersion: v2, name: lib, version: 1.0.0}"
shop/inflated/charts/lib/values.yaml: "{}"
shop/inflated/charts/lib/templates/seen.yaml: *seen

shop/plain/.hidden.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: hidden}}"
shop/plain/a.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"
shop/plain/a/b.yml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}"
shop/plain/a/deep/c.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}"
shop/plain/d.json: '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "d"}}'
