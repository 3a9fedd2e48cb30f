# A Google Distributed Cloud cluster file, for `kubectl nps import anthos`.
apiVersion: v1
kind: UserCluster
name: demo
gkeOnPremVersion: 1.34.200-gke.68
nodePoolUpdatePolicy:
  maximumConcurrentNodePoolUpdate: 2
  updateStrategy:
    rollingUpdate:
      maxSurge: "2"
nodePools:
- name: web
  cpus: 8
  memoryMB: 16384
  replicas: 4
  bootDiskSizeGB: 60
  osImageType: ubuntu_cgv2
  gkeOnPremVersion: ""
  labels:
    tier: web
  taints:
  - key: web
    value: "true"
    effect: NoSchedule
  autoscaling:
    minReplicas: 1
    maxReplicas: 6
  updateStrategy:
    rollingUpdate:
      maxSurge: "1"
- name: batch
  cpus: 4
  memoryMB: 16384
  replicas: 2
  gkeOnPremVersion: 1.33.100-gke.89
  enableLoadBalancer: true
  vsphere:
    datastore: fast
