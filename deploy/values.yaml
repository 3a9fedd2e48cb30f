image:
  # Build the Dockerfile, push it, and name it here. A published chart names its own image.
  repository: nodepoolset
  # The tag defaults to the chart's appVersion. A digest overrides the tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# HighlyAvailable: two replicas on different nodes, with a PDB. Or SingleReplica.
controllerAvailabilityPolicy: HighlyAvailable

# The namespaces whose NodePoolSets the operator manages. Empty means all. Two releases must not
# watch the same namespace.
watchNamespaces: []
# The namespaces outside watchNamespaces that hold sets which this release's sets name in `after`.
# The operator may list and watch the sets there. They must exist.
leaderNamespaces: []
# The namespaces whose sets may use the operator's own cluster and cloud identity.
# null means the release's namespace, and [] means none.
trustedNamespaces: null

# The hosts that checks may call, as HOST, HOST:PORT or "*.DOMAIN". Empty means none.
outboundHosts: []
# The namespaces of this cluster in which hooks and updates in place may run Jobs. They must exist.
# The operator can run any pod there, as any of the namespace's ServiceAccounts.
jobNamespaces: []
# The namespaces of this cluster in which surgeSingleReplicas may restart Deployments, or ["*"] for
# all. They must exist. The right to patch a Deployment is the right to run any pod in its namespace.
surgeNamespaces: []

ownCluster:
  # Whether the operator may cordon and drain this cluster's own nodes.
  enabled: true

surgeQuotas:
  # Whether the operator may read every SurgeQuota and write its status. That takes a ClusterRole.
  enabled: true

# Enabling a backend grants the permissions that it needs. Sets cannot use a disabled backend.
backends:
  # For the operator's own AWS identity, see serviceAccount.annotations.
  aws: {enabled: false}
  gke: {enabled: false}
  clusterAPI:
    enabled: false
    # The infrastructure templates that the operator may copy.
    templateResources:
    - awsmachinetemplates
    - azuremachinetemplates
    - dockermachinetemplates
    - gcpmachinetemplates
    - hcloudmachinetemplates
    - metal3machinetemplates
    - openstackmachinetemplates
    - vspheremachinetemplates
  hypershift: {enabled: false}
  # Updates existing nodes in place, with Jobs that usually run as root on them. List the Jobs'
  # namespace in jobNamespaces. The operator's pod then tolerates a cordon.
  nodes: {enabled: false}
  # The names of other backends that are installed in the image.
  plugins: []

crds:
  # Turn off if something else installs the CRDs, such as another release in this cluster.
  install: true

serviceAccount:
  # Turn off to use an account that exists in the release's namespace. It still gets the roles.
  create: true
  # Defaults to the name of the Deployment.
  name: ""
  # Such as eks.amazonaws.com/role-arn or iam.gke.io/gcp-service-account.
  annotations: {}

logLevel: info
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 1Gi}
priorityClassName: ""
nodeSelector: {}
tolerations: []
# For the operator's pods. HighlyAvailable adds its own anti-affinity terms to these.
affinity: {}
# For the operator's pods. A constraint with no labelSelector selects them.
topologySpreadConstraints: []
# Labels for every object of the chart and for its pods. No selector uses them.
commonLabels: {}
# Labels for the pods only. They override commonLabels.
podLabels: {}
podAnnotations: {}
# More environment variables, such as HTTPS_PROXY.
env: []
# More arguments for `nodepoolset run`. They grant no permissions.
extraArgs: []
# More volumes for the operator, such as a CA bundle, and where its container mounts them.
extraVolumes: []
extraVolumeMounts: []

networkPolicy:
  # A NetworkPolicy for the operator's pods.
  enabled: false
  # The peers that may reach metrics.port: by default every pod of the cluster. [] means none.
  metricsFrom:
  - namespaceSelector: {}
  # The egress rules. The default allows everything, because the chart cannot know the addresses of
  # your DNS, API servers and clouds.
  egress:
  - {}

autopilot:
  # Raises the operator's requests to GKE Autopilot's minimum for pods with anti-affinity.
  enabled: false
  cpuFloorPolicy:
    # Raises the CPU request of other pods with anti-affinity to millicores, in these namespaces.
    enabled: false
    namespaces: []
    # Or in namespaces with these labels. If both are set, a namespace must match both.
    namespaceSelector: {}
    millicores: 500

metrics:
  port: 8080
  serviceMonitor:
    enabled: false
    labels: {}
  alerts:
    enabled: false
    labels: {}
  dashboard:
    # A ConfigMap with the Grafana dashboard. It has the label grafana_dashboard: "1", and these.
    enabled: false
    labels: {}
    annotations: {}

fakeCloud:
  # For trying the operator out. It adds Nodes on which nothing runs.
  enabled: false
