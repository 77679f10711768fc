# Objects that Kubernetes 1.34 accepts, and that between them use every field that has a check.
# The tests break them one field at a time. Each name is unique, as the cases refer to it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: default
  labels: {app.kubernetes.io/name: shop, tier: ""}
  annotations: {Example.com/note: any text at all}
  finalizers: [example.com/cleanup, orphan]
  ownerReferences:
  - {apiVersion: apps/v1, kind: Deployment, name: web, uid: 0b5f1c1e-0000-4000-8000-000000000001, controller: true}
  - {apiVersion: v1, kind: Service, name: front, uid: 0b5f1c1e-0000-4000-8000-000000000002, controller: false}
data: {shop.ini: "open = yes"}
binaryData: {logo.png: AAEC}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: runner, generateName: runner-}
imagePullSecrets: [{name: registry}]
---
apiVersion: v1
kind: Namespace
metadata: {name: shop}
spec: {finalizers: [kubernetes]}
---
apiVersion: v1
kind: Secret
metadata: {name: tls}
type: kubernetes.io/tls
data: {tls.crt: ""}
stringData: {tls.key: ""}
---
apiVersion: v1
kind: Secret
metadata: {name: registry}
type: kubernetes.io/dockerconfigjson
data: {.dockerconfigjson: e30=}
---
apiVersion: v1
kind: Secret
metadata: {name: old-registry}
type: kubernetes.io/dockercfg
stringData: {.dockercfg: "{}"}
---
apiVersion: v1
kind: Secret
metadata: {name: token, annotations: {kubernetes.io/service-account.name: runner}}
type: kubernetes.io/service-account-token
---
apiVersion: v1
kind: Secret
metadata: {name: login}
type: kubernetes.io/basic-auth
stringData: {password: example}
---
apiVersion: v1
kind: Secret
metadata: {name: ssh}
type: kubernetes.io/ssh-auth
stringData: {ssh-privatekey: example}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  minReadySeconds: 5
  progressDeadlineSeconds: 60
  revisionHistoryLimit: 3
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}
  selector:
    matchLabels: {app: web}
    matchExpressions: [{key: tier, operator: In, values: [front]}, {key: canary, operator: DoesNotExist}]
  template:
    metadata: {labels: {app: web, tier: front}, annotations: {note: hello}}
    spec:
      serviceAccountName: runner
      restartPolicy: Always
      terminationGracePeriodSeconds: 10
      imagePullSecrets: [{name: registry}]
      containers:
      - name: web
        image: example.com/web:1
        imagePullPolicy: IfNotPresent
        terminationMessagePolicy: File
        ports: [{name: http, containerPort: 8080, protocol: TCP}, {name: dns, containerPort: 53, hostPort: 53, protocol: UDP}]
        resources: {requests: {cpu: 100m, memory: 64Mi}, limits: {cpu: 1, memory: 128Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: env}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: env}}
  template:
    metadata: {labels: {app: env}}
    spec:
      serviceAccount: runner
      containers:
      - name: main
        image: example.com/web:1
        env:
        - {name: MODE, value: fast}
        - {name: NODE, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}}}
        - {name: APP, valueFrom: {fieldRef: {fieldPath: "metadata.labels['app']"}}}
        - {name: MEMORY, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
        - {name: INI, valueFrom: {configMapKeyRef: {name: settings, key: shop.ini}}}
        - {name: PASSWORD, valueFrom: {secretKeyRef: {name: login, key: password, optional: true}}}
        envFrom: [{prefix: SHOP_, configMapRef: {name: settings}}, {secretRef: {name: login}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: probes}
spec:
  selector: {matchLabels: {app: probes}}
  template:
    metadata: {labels: {app: probes}}
    spec:
      initContainers: [{name: setup, image: example.com/setup:1}]
      containers:
      - name: main
        image: example.com/web:1
        livenessProbe:
          httpGet: {path: /live, port: http, scheme: HTTP, httpHeaders: [{name: X-Probe, value: live}]}
          initialDelaySeconds: 5
          timeoutSeconds: 2
          periodSeconds: 10
          successThreshold: 1
          failureThreshold: 3
          terminationGracePeriodSeconds: 5
        readinessProbe: {tcpSocket: {port: 8080}, successThreshold: 2}
        startupProbe: {exec: {command: [ready]}, successThreshold: 1}
        lifecycle: {postStart: {httpGet: {port: 8080}}, preStop: {exec: {command: [drain]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: sidecar}
spec:
  selector: {matchLabels: {app: sidecar}}
  template:
    metadata: {labels: {app: sidecar}}
    spec:
      initContainers:
      - {name: proxy, image: example.com/proxy:1, restartPolicy: Always, readinessProbe: {tcpSocket: {port: 9090}}}
      containers: [{name: main, image: example.com/web:1}]
---
apiVersion: v1
kind: PodTemplate
metadata: {name: grpc}
template:
  spec:
    containers: [{name: main, image: example.com/web:1, livenessProbe: {grpc: {port: 9000}}}]
---
apiVersion: v1
kind: PodTemplate
metadata: {name: sleep}
template:
  spec:
    containers: [{name: main, image: example.com/web:1, lifecycle: {preStop: {sleep: {seconds: 5}}}}]
---
apiVersion: v1
kind: PodTemplate
metadata: {name: volumes}
template:
  spec:
    containers:
    - name: main
      image: example.com/web:1
      volumeMounts:
      - {name: scratch, mountPath: /scratch, subPath: a/b, mountPropagation: HostToContainer}
      - {name: logs, mountPath: /logs, subPathExpr: pod, readOnly: true, recursiveReadOnly: Enabled}
      volumeDevices: [{name: disk, devicePath: /dev/disk}]
    volumes:
    - {name: scratch, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
    - {name: logs, hostPath: {path: /var/log, type: Directory}}
    - {name: disk, persistentVolumeClaim: {claimName: data}}
    - {name: tls, secret: {secretName: tls, defaultMode: 256, items: [{key: tls.crt, path: cert, mode: 256}]}}
    - {name: settings, configMap: {name: settings}}
    - {name: share, nfs: {server: nfs.example.com, path: /export}}
    - {name: vault, csi: {driver: secrets.example.com, nodePublishSecretRef: {name: login}}}
---
apiVersion: v1
kind: PodTemplate
metadata: {name: projections}
template:
  spec:
    containers: [{name: main, image: example.com/web:1}]
    volumes:
    - name: info
      downwardAPI:
        defaultMode: 256
        items:
        - {path: labels, fieldRef: {fieldPath: metadata.labels}}
        - {path: cpu, resourceFieldRef: {containerName: main, resource: limits.cpu, divisor: 1m}}
    - name: all
      projected:
        defaultMode: 256
        sources:
        - secret: {name: tls, items: [{key: tls.crt, path: cert}]}
        - configMap: {name: settings, items: [{key: shop.ini, path: ini}]}
        - downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}
        - serviceAccountToken: {path: token, expirationSeconds: 3600}
---
apiVersion: v1
kind: PodTemplate
metadata: {name: ephemeral}
template:
  spec:
    containers: [{name: main, image: example.com/web:1}]
    volumes:
    - name: cache
      ephemeral:
        volumeClaimTemplate:
          metadata: {labels: {app: cache}}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PodTemplate
metadata: {name: in-tree}
template:
  spec:
    containers: [{name: main, image: example.com/web:1}]
    volumes:
    - {name: a, awsElasticBlockStore: {volumeID: vol-1, partition: 1}}
    - {name: b, azureDisk: {diskName: b, diskURI: "https://example.com/b.vhd"}}
    - {name: c, azureFile: {secretName: login, shareName: c}}
    - {name: d, cephfs: {monitors: [ceph.example.com]}}
    - {name: e, cinder: {volumeID: e}}
    - {name: f, flexVolume: {driver: example.com/flex}}
    - {name: g, gcePersistentDisk: {pdName: g}}
    - {name: h, glusterfs: {endpoints: gluster, path: h}}
    - {name: i, iscsi: {targetPortal: example.com, iqn: "iqn.2001-04.com.example:i", lun: 0}}
    - {name: j, photonPersistentDisk: {pdID: j}}
    - {name: k, portworxVolume: {volumeID: k}}
    - {name: l, quobyte: {registry: "example.com:7861", volume: l}}
    - {name: m, rbd: {monitors: [ceph.example.com], image: m}}
    - {name: o, scaleIO: {gateway: example.com, system: o, volumeName: o}}
    - {name: p, storageos: {volumeName: p}}
    - {name: q, vsphereVolume: {volumePath: q}}
    - {name: r, gitRepo: {repository: example.com/r}}
---
apiVersion: v1
kind: PodTemplate
metadata: {name: scheduling}
template:
  spec:
    containers: [{name: main, image: example.com/web:1}]
    nodeSelector: {kubernetes.io/os: linux}
    priorityClassName: high
    preemptionPolicy: Never
    runtimeClassName: sandbox
    schedulingGates: [{name: example.com/quota}]
    readinessGates: [{conditionType: example.com/ready}]
    tolerations:
    - {key: dedicated, operator: Equal, value: shop, effect: NoSchedule}
    - {operator: Exists, effect: NoExecute, tolerationSeconds: 60}
    topologySpreadConstraints:
    - maxSkew: 1
      minDomains: 2
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
      nodeAffinityPolicy: Honor
      nodeTaintsPolicy: Ignore
      matchLabelKeys: [pod-template-hash]
      labelSelector: {matchLabels: {app: web}}
---
apiVersion: v1
kind: PodTemplate
metadata: {name: affinity}
template:
  spec:
    containers: [{name: main, image: example.com/web:1}]
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]
            matchFields: [{key: metadata.name, operator: NotIn, values: [node-1]}]
        preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 10, preference: {matchExpressions: [{key: cores, operator: Gt, values: ["4"]}]}}
      podAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/hostname
          namespaces: [shop]
          namespaceSelector: {matchLabels: {team: shop}}
          labelSelector: {matchExpressions: [{key: app, operator: NotIn, values: [db]}]}
          matchLabelKeys: [version]
          mismatchLabelKeys: [tenant]
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 100, podAffinityTerm: {topologyKey: kubernetes.io/hostname}}
---
apiVersion: v1
kind: PodTemplate
metadata: {name: security}
template:
  metadata:
    annotations:
      container.apparmor.security.beta.kubernetes.io/main: runtime/default
      container.seccomp.security.alpha.kubernetes.io/main: localhost/audit.json
      seccomp.security.alpha.kubernetes.io/pod: runtime/default
      controller.kubernetes.io/pod-deletion-cost: "10"
  spec:
    os: {name: linux}
    hostUsers: false
    hostPID: false
    hostIPC: false
    shareProcessNamespace: true
    securityContext:
      runAsUser: 1000
      runAsGroup: 1000
      fsGroup: 1000
      supplementalGroups: [2000]
      supplementalGroupsPolicy: Strict
      fsGroupChangePolicy: OnRootMismatch
      seLinuxChangePolicy: Recursive
      seccompProfile: {type: RuntimeDefault}
      sysctls: [{name: net.core.somaxconn, value: "1024"}, {name: kernel.shmmax, value: "1024"}]
    containers:
    - name: main
      image: example.com/web:1
      securityContext:
        privileged: false
        allowPrivilegeEscalation: false
        procMount: Default
        capabilities: {add: [NET_BIND_SERVICE], drop: [ALL]}
        seccompProfile: {type: Localhost, localhostProfile: audit.json}
        appArmorProfile: {type: RuntimeDefault}
---
apiVersion: v1
kind: PodTemplate
metadata: {name: windows}
template:
  spec:
    os: {name: windows}
    securityContext: {windowsOptions: {runAsUserName: ContainerUser, gmsaCredentialSpecName: web}}
    containers: [{name: main, image: example.com/web:1, securityContext: {runAsNonRoot: true}}]
---
apiVersion: v1
kind: PodTemplate
metadata: {name: devices}
template:
  spec:
    resourceClaims: [{name: gpu, resourceClaimTemplateName: gpu}]
    resources: {requests: {cpu: 2, memory: 1Gi}, limits: {cpu: 4, memory: 2Gi}}
    containers:
    - name: main
      image: example.com/web:1
      resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]
      resources:
        claims: [{name: gpu}]
        requests: {cpu: 1, example.com/gpu: 2}
        limits: {cpu: 2, example.com/gpu: 2}
    - name: pages
      image: example.com/web:1
      resources: {limits: {memory: 1Gi, hugepages-2Mi: 4Mi, ephemeral-storage: 1Gi}}
---
apiVersion: v1
kind: Pod
metadata: {name: lookup}
spec:
  restartPolicy: Never
  activeDeadlineSeconds: 60
  nodeName: node-1
  hostname: lookup
  subdomain: tools
  hostNetwork: true
  hostAliases: [{ip: 192.0.2.1, hostnames: [db.example.com]}]
  dnsPolicy: None
  dnsConfig: {nameservers: [192.0.2.53], searches: [example.com.], options: [{name: ndots, value: "2"}]}
  containers: [{name: main, image: example.com/web:1, ports: [{containerPort: 8080}]}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  minReadySeconds: 1
  revisionHistoryLimit: 1
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 10%, maxSurge: 0}}
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      hostNetwork: true
      containers:
      - name: main
        image: example.com/agent:1
        ports: [{containerPort: 9100, hostPort: 9100}, {containerPort: 9101}]
        securityContext: {privileged: true}
        volumeMounts: [{name: pods, mountPath: /pods, mountPropagation: Bidirectional}]
      volumes: [{name: pods, hostPath: {path: /var/lib/kubelet}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 3
  minReadySeconds: 1
  serviceName: db
  ordinals: {start: 1}
  podManagementPolicy: Parallel
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Retain}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      restartPolicy: Always
      containers: [{name: main, image: example.com/db:1, volumeMounts: [{name: data, mountPath: /data}]}]
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: workers}
spec:
  replicas: 1
  selector: {matchLabels: {app: workers}}
  template:
    metadata: {labels: {app: workers}}
    spec: {containers: [{name: main, image: example.com/web:1}]}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: legacy}
spec:
  replicas: 1
  selector: {app: legacy}
  template:
    metadata: {labels: {app: legacy}}
    spec: {containers: [{name: main, image: example.com/web:1}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  parallelism: 2
  completions: 4
  backoffLimit: 3
  activeDeadlineSeconds: 600
  ttlSecondsAfterFinished: 60
  completionMode: Indexed
  backoffLimitPerIndex: 1
  maxFailedIndexes: 2
  podReplacementPolicy: Failed
  managedBy: example.com/queue
  podFailurePolicy:
    rules:
    - {action: FailJob, onExitCodes: {containerName: main, operator: In, values: [1, 42]}}
    - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
  template:
    metadata: {labels: {job-name: migrate}}
    spec: {restartPolicy: Never, containers: [{name: main, image: example.com/db:1}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: adopt}
spec:
  manualSelector: true
  selector: {matchLabels: {app: adopt}}
  template:
    metadata: {labels: {app: adopt}}
    spec: {restartPolicy: OnFailure, containers: [{name: main, image: example.com/db:1}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: backup}
spec:
  schedule: "*/15 1-5 ? jan,JUL mon-fri"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 60
  successfulJobsHistoryLimit: 1
  failedJobsHistoryLimit: 1
  jobTemplate:
    metadata: {labels: {app: backup}}
    spec:
      backoffLimit: 1
      template:
        spec: {restartPolicy: OnFailure, containers: [{name: main, image: example.com/db:1}]}
---
apiVersion: v1
kind: Service
metadata: {name: front}
spec:
  type: ClusterIP
  selector: {app: web}
  sessionAffinity: ClientIP
  sessionAffinityConfig: {clientIP: {timeoutSeconds: 600}}
  internalTrafficPolicy: Local
  trafficDistribution: PreferClose
  externalIPs: [192.0.2.10]
  ipFamilyPolicy: SingleStack
  ipFamilies: [IPv4]
  ports:
  - {name: http, port: 80, targetPort: http, protocol: TCP, appProtocol: http}
  - {name: quic, port: 80, targetPort: 8080, protocol: UDP}
---
apiVersion: v1
kind: Service
metadata: {name: public}
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  healthCheckNodePort: 30900
  allocateLoadBalancerNodePorts: true
  loadBalancerClass: example.com/balancer
  loadBalancerSourceRanges: [192.0.2.0/24]
  ports: [{port: 443, nodePort: 30443}]
---
apiVersion: v1
kind: Service
metadata: {name: headless}
spec: {clusterIP: None, clusterIPs: [None], selector: {app: db}}
---
apiVersion: v1
kind: Service
metadata: {name: alias}
spec: {type: ExternalName, externalName: db.example.com.}
---
apiVersion: v1
kind: Endpoints
metadata: {name: outside}
subsets:
- addresses: [{ip: 192.0.2.20, hostname: db, nodeName: node-1}]
  ports: [{name: sql, port: 5432, protocol: TCP}, {name: admin, port: 5433}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: outside-1}
addressType: IPv4
endpoints: [{addresses: [192.0.2.20], hostname: db, nodeName: node-1}]
ports: [{name: sql, port: 5432, protocol: TCP}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: site}
spec:
  ingressClassName: edge
  defaultBackend: {resource: {apiGroup: example.com, kind: Bucket, name: assets}}
  tls: [{hosts: [shop.example.com], secretName: tls}]
  rules:
  - host: shop.example.com
    http:
      paths:
      - {path: /, pathType: Prefix, backend: {service: {name: front, port: {number: 80}}}}
  - host: "*.example.com"
    http:
      paths:
      - {path: /(.*), pathType: ImplementationSpecific, backend: {service: {name: front, port: {name: http}}}}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: edge}
spec:
  controller: example.com/ingress
  parameters: {apiGroup: example.com, kind: Edge, name: edge, scope: Namespace, namespace: shop}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: fence}
spec:
  podSelector: {matchLabels: {app: web}}
  policyTypes: [Ingress, Egress]
  ingress:
  - ports: [{protocol: TCP, port: http}]
    from: [{podSelector: {matchLabels: {app: edge}}, namespaceSelector: {}}]
  egress:
  - ports: [{port: 5000, endPort: 6000}]
    to: [{ipBlock: {cidr: 192.0.2.0/24, except: [192.0.2.128/25]}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "shop:Reader"}
rules: [{apiGroups: [""], resources: [configmaps], resourceNames: [settings], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: metrics}
aggregationRule:
  clusterRoleSelectors: [{matchLabels: {shop: "true"}, matchExpressions: [{key: tier, operator: In, values: [a]}]}]
rules: [{nonResourceURLs: [/metrics], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: readers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "shop:Reader"}
subjects: [{kind: ServiceAccount, name: runner}, {apiGroup: rbac.authorization.k8s.io, kind: Group, name: Shop Team}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: scrapers}
roleRef: {kind: ClusterRole, name: metrics}
subjects: [{kind: ServiceAccount, name: runner, namespace: shop}, {kind: User, name: scraper}]
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: simple}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 2
  maxReplicas: 4
  targetCPUUtilizationPercentage: 80
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: elastic}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 2
  maxReplicas: 4
  metrics:
  - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}
  - {type: Pods, pods: {metric: {name: requests}, target: {type: AverageValue, averageValue: 1k}}}
  - {type: External, external: {metric: {name: queue}, target: {type: Value, value: 10}}}
  - type: Object
    object:
      describedObject: {apiVersion: v1, kind: Service, name: front}
      metric: {name: hits}
      target: {type: Value, value: 10}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 60, selectPolicy: Min, policies: [{type: Pods, value: 1, periodSeconds: 60}]}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: by-container}
spec:
  scaleTargetRef: {apiVersion: v1, kind: ReplicationController, name: legacy}
  maxReplicas: 4
  metrics:
  - {type: ContainerResource, containerResource: {name: memory, container: main, target: {type: AverageValue, averageValue: 1Gi}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: quorum}
spec:
  minAvailable: 50%
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: {matchLabels: {app: db}, matchExpressions: [{key: tier, operator: In, values: [a]}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: one-at-a-time}
spec: {maxUnavailable: 1}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec:
  accessModes: [ReadWriteOnce]
  volumeMode: Block
  storageClassName: fast
  volumeAttributesClassName: gold
  resources: {requests: {storage: 1Gi}}
  selector: {matchLabels: {disk: ssd}}
  dataSourceRef: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: nightly}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: local-1}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  persistentVolumeReclaimPolicy: Retain
  local: {path: /mnt/disk}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: disk, operator: Exists}]}]}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: csi-1}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteMany]
  csi: {driver: disk.example.com, volumeHandle: one, nodePublishSecretRef: {name: login, namespace: shop}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: fast}
provisioner: disk.example.com
reclaimPolicy: Retain
volumeBindingMode: WaitForFirstConsumer
allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [a]}]}]
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: disk.example.com}
spec:
  fsGroupPolicy: File
  volumeLifecycleModes: [Persistent]
  tokenRequests: [{audience: vault, expirationSeconds: 3600}]
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: totals}
spec:
  hard: {requests.storage: 10Gi, services: 5, count/jobs.batch: 5, requests.example.com/gpu: 2, hugepages-2Mi: 4Mi}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: scoped}
spec:
  hard: {pods: 10, limits.cpu: 4}
  scopes: [NotTerminating]
  scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}
---
apiVersion: v1
kind: LimitRange
metadata: {name: bounds}
spec:
  limits:
  - type: Container
    min: {cpu: 100m}
    defaultRequest: {cpu: 200m}
    default: {cpu: 500m}
    max: {cpu: 1}
    maxLimitRequestRatio: {cpu: 4}
  - {type: Pod, max: {memory: 1Gi}}
  - {type: PersistentVolumeClaim, min: {storage: 1Gi}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
value: 1000
preemptionPolicy: Never
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: sandbox}
handler: sandbox
overhead: {podFixed: {cpu: 100m}}
scheduling: {nodeSelector: {sandbox: "true"}, tolerations: [{key: sandbox, operator: Exists}]}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: leader}
spec: {leaseDurationSeconds: 15, leaseTransitions: 1}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.metrics.example.com}
spec:
  group: metrics.example.com
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: {name: front, namespace: shop, port: 443}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: guard}
webhooks:
- name: guard.example.com
  admissionReviewVersions: [v1, v1beta1]
  sideEffects: None
  failurePolicy: Ignore
  matchPolicy: Exact
  timeoutSeconds: 5
  clientConfig: {service: {name: front, namespace: shop, path: /validate, port: 443}}
  namespaceSelector: {matchExpressions: [{key: team, operator: In, values: [shop]}]}
  objectSelector: {matchLabels: {app: web}}
  matchConditions: [{name: always, expression: "true"}]
  rules: [{operations: [CREATE, UPDATE], apiGroups: [example.com], apiVersions: [v1], resources: [widgets, widgets/status], scope: Namespaced}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: defaults}
webhooks:
- name: defaults.example.com
  admissionReviewVersions: [v1beta1]
  sideEffects: NoneOnDryRun
  reinvocationPolicy: IfNeeded
  clientConfig: {url: "https://127.0.0.1:9443/mutate"}
  rules: [{operations: ["*"], apiGroups: [example.org], apiVersions: ["*"], resources: ["*", "*/scale"]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: replicas}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    matchPolicy: Exact
    resourceRules: [{operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: [widgets], resourceNames: [one]}]
  variables: [{name: most, expression: "5"}]
  validations: [{expression: "true", message: too many, reason: Invalid}]
  auditAnnotations: [{key: count, valueExpression: "'many'"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: replicas-in-shop}
spec:
  policyName: replicas
  validationActions: [Deny, Audit]
  paramRef: {name: settings, parameterNotFoundAction: Deny}
  matchResources: {namespaceSelector: {matchLabels: {team: shop}}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: shop-flow}
spec:
  matchingPrecedence: 500
  priorityLevelConfiguration: {name: shop-level}
  distinguisherMethod: {type: ByUser}
  rules:
  - subjects: [{kind: ServiceAccount, serviceAccount: {name: runner, namespace: shop}}, {kind: Group, group: {name: shop}}]
    resourceRules: [{verbs: [get], apiGroups: [apps], resources: ["*"], namespaces: [shop]}]
    nonResourceRules: [{verbs: ["*"], nonResourceURLs: [/healthz]}]
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: shop-level}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 10
    lendablePercent: 10
    borrowingLimitPercent: 10
    limitResponse: {type: Queue, queuing: {queues: 16, handSize: 4, queueLengthLimit: 50}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {plural: widgets, singular: widget, kind: Widget, listKind: WidgetList, shortNames: [wd], categories: [all]}
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1, v1beta1]
      clientConfig: {service: {name: front, namespace: shop, path: /convert}}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object}}
    subresources: {status: {}, scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size, labelSelectorPath: .status.selector}}
    additionalPrinterColumns: [{name: Size, type: integer, format: int32, jsonPath: .spec.size}]
  - name: v1beta1
    served: true
    storage: false
    deprecated: true
    deprecationWarning: Use v1.
    schema: {openAPIV3Schema: {type: object}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.k8s.io, annotations: {api-approved.kubernetes.io: unapproved}}
spec:
  group: example.k8s.io
  scope: Cluster
  names: {plural: gadgets, kind: Gadget}
  conversion: {strategy: None}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
