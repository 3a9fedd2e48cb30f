# A highly available hosted cluster on AWS, and its pools. The names of cloud resources are examples.
apiVersion: hypershift.openshift.io/v1beta1
kind: HostedCluster
metadata: {name: prod}
spec:
  controllerAvailabilityPolicy: HighlyAvailable
  release: {image: registry.example/ocp-release:4.20.3-multi}
  pullSecret: {name: pull-secret}
  etcd:
    managementType: Managed
    managed: {storage: {type: PersistentVolume}}
  networking:
    clusterNetwork: [{cidr: 10.132.0.0/14}]
    serviceNetwork: [{cidr: 172.31.0.0/16}]
  platform:
    type: AWS
    aws:
      region: us-east-1
      rolesRef:
        controlPlaneOperatorARN: arn:aws:iam::123456789012:role/prod-control-plane-operator
        imageRegistryARN: arn:aws:iam::123456789012:role/prod-image-registry
        ingressARN: arn:aws:iam::123456789012:role/prod-ingress
        kubeCloudControllerARN: arn:aws:iam::123456789012:role/prod-cloud-controller
        networkARN: arn:aws:iam::123456789012:role/prod-network
        nodePoolManagementARN: arn:aws:iam::123456789012:role/prod-node-pool
        storageARN: arn:aws:iam::123456789012:role/prod-storage
  services:
  - {service: APIServer, servicePublishingStrategy: {type: LoadBalancer}}
  - {service: OAuthServer, servicePublishingStrategy: {type: Route}}
  - {service: Konnectivity, servicePublishingStrategy: {type: Route}}
  - {service: Ignition, servicePublishingStrategy: {type: Route}}
---
apiVersion: nodepoolset.dev/v1alpha1
kind: NodePoolSet
metadata: {name: prod}
spec:
  backend:
    name: hypershift
    config: {clusterName: prod}
  version: "4.20.3"
  nodePoolUpdatePolicy: {maxTotalSurge: 2}
  nodePools:
  - name: workers
    replicas: 4
    machineType: m6i.xlarge
    bootDiskSizeGB: 120
    zones: [us-east-1a, us-east-1b]
    config:
      nodePool:
        platform: {type: AWS, aws: {instanceProfile: prod-worker}}
      zones:   # on AWS a zone is a subnet
        us-east-1a: {platform: {aws: {subnet: {id: subnet-0a1b2c3d4e5f60718}}}}
        us-east-1b: {platform: {aws: {subnet: {id: subnet-0f9e8d7c6b5a40312}}}}
