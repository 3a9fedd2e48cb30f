# Generated from the pydantic models by `make crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: fakeclouds.nodepoolset.dev
spec:
  group: nodepoolset.dev
  scope: Cluster
  names:
    kind: FakeCloud
    plural: fakeclouds
    singular: fakecloud
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {}
    additionalPrinterColumns:
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: How the fake cloud behaves. A set uses the one named default, unless its spec.backend.config.cloud
          names another.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Every field is optional, and edits take effect at once.
            properties:
              bootTime:
                default: 1s
                description: From the request for a machine to its Node. A reboot takes as long.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration with a unit (ms, s, m, h or d), such as 90s or 1h30m
                  rule: self.matches('^(0|([0-9]{1,6}([.][0-9]{1,6})?(ms|s|m|h|d)){1,4})$')
              deleteTime:
                default: 200ms
                description: From the request to delete a machine until it is gone and its quota is free.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration with a unit (ms, s, m, h or d), such as 90s or 1h30m
                  rule: self.matches('^(0|([0-9]{1,6}([.][0-9]{1,6})?(ms|s|m|h|d)){1,4})$')
              podStartTime:
                default: 200ms
                description: From a pod's arrival on a node until it is Ready.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration with a unit (ms, s, m, h or d), such as 90s or 1h30m
                  rule: self.matches('^(0|([0-9]{1,6}([.][0-9]{1,6})?(ms|s|m|h|d)){1,4})$')
              podStopTime:
                default: 200ms
                description: From a pod's deletion until it has ended.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration with a unit (ms, s, m, h or d), such as 90s or 1h30m
                  rule: self.matches('^(0|([0-9]{1,6}([.][0-9]{1,6})?(ms|s|m|h|d)){1,4})$')
              machineQuota:
                minimum: 0
                type: integer
                description: The most machines, booting ones too. One past it is accepted, and then shows
                  a problem.
              stockoutZones:
                description: Zones in which a new machine is accepted, and then shows a problem.
                items:
                  maxLength: 63
                  pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                  type: string
                maxItems: 64
                type: array
              brokenImages:
                description: Images whose nodes register and are not Ready.
                items:
                  type: string
                type: array
              unreachableNodes:
                description: Nodes whose kubelet does not answer. They are not Ready, and their pods never
                  stop.
                items:
                  type: string
                type: array
              machinesPerPolicy:
                default: 150
                description: The most machines in one placement policy. Any name is a policy.
                minimum: 0
                type: integer
              reservations:
                description: A reservation that is not listed has no limit.
                items:
                  description: Places that are kept for the pools that name them, even in a stockout.
                  properties:
                    name:
                      description: As in a pool's reservation.name.
                      type: string
                    count:
                      description: How many machines it holds.
                      minimum: 0
                      type: integer
                    placementPolicy:
                      type: string
                      description: The placement policy that its machines must name.
                  required:
                  - name
                  - count
                  type: object
                type: array
              scaleUpDelay:
                default: 1s
                description: How long a pod is unschedulable before the autoscaler adds a machine.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration with a unit (ms, s, m, h or d), such as 90s or 1h30m
                  rule: self.matches('^(0|([0-9]{1,6}([.][0-9]{1,6})?(ms|s|m|h|d)){1,4})$')
              scaleDownDelay:
                default: 10m
                description: How long a node is empty before the autoscaler removes it.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration with a unit (ms, s, m, h or d), such as 90s or 1h30m
                  rule: self.matches('^(0|([0-9]{1,6}([.][0-9]{1,6})?(ms|s|m|h|d)){1,4})$')
              controlPlaneVersion:
                type: string
                description: Pools that ask for a later version wait. By default any version will do.
              readLag:
                default: 0s
                description: How long a change takes to show in what the operator reads.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration with a unit (ms, s, m, h or d), such as 90s or 1h30m
                  rule: self.matches('^(0|([0-9]{1,6}([.][0-9]{1,6})?(ms|s|m|h|d)){1,4})$')
              busyEvery:
                default: 0
                description: Every Nth call is turned away as rate-limited. 0 is none.
                minimum: 0
                type: integer
              loseReplyEvery:
                default: 0
                description: Every Nth call takes effect and then fails. 0 is none.
                minimum: 0
                type: integer
            type: object
        type: object
