image:
  # No image is published. Build the Dockerfile, push it, and name it here.
  repository: nodepoolset
  # Defaults to the chart's appVersion. A digest wins over a tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# HighlyAvailable: two replicas on different nodes, with a PDB. Or SingleReplica.
controllerAvailabilityPolicy: HighlyAvailable

# The namespaces whose NodePoolSets are served. Empty is all. Releases must not overlap.
watchNamespaces: []
# The namespaces whose sets may use the operator's own cluster and cloud identity.
# null is the release's namespace, and [] is none.
trustedNamespaces: null

ownCluster:
  # Whether the operator may cordon and drain this cluster's own nodes.
  enabled: true

# Each brings the rights that it needs, and no set may name one that is off.
backends:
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
  # The names of other backends that the image holds.
  plugins: []

crds:
  # Turn off if something else installs the CRDs.
  install: true

serviceAccount:
  annotations: {}

logLevel: info
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 1Gi}
priorityClassName: ""
nodeSelector: {}
tolerations: []
podAnnotations: {}
# More environment variables, such as HTTPS_PROXY.
env: []

autopilot:
  # Raises the operator's own requests to what GKE Autopilot asks of pods with anti-affinity.
  enabled: false
  cpuFloorPolicy:
    # Raises other pods with anti-affinity to the floor, in these namespaces.
    enabled: false
    namespaces: []
    # Or in those with these labels. Given both, a namespace must match both.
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

fakeCloud:
  # For trying the operator out. It adds Nodes on which nothing runs.
  enabled: false
