# Generated from the pydantic models by `make crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: surgequotas.nodepoolset.dev
spec:
  group: nodepoolset.dev
  scope: Cluster
  names:
    kind: SurgeQuota
    plural: surgequotas
    singular: surgequota
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Used
      type: string
      jsonPath: .status.summary.used
    - name: Holders
      type: string
      jsonPath: .status.summary.holders
    - name: Waiting
      type: integer
      jsonPath: .status.summary.waiting
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: A limit on the extra machines that the rollouts of many NodePoolSets have at one
          time.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What the rollouts of several sets may add together.
            properties:
              limits:
                additionalProperties:
                  pattern: ^[0-9]{1,18}([.][0-9]{1,9})?(m|k|M|G|T|Ki|Mi|Gi|Ti)?$
                  x-kubernetes-int-or-string: true
                description: 'By resource: machines, or any in a Node''s capacity, such as cpu or nvidia.com/gpu.'
                maxProperties: 16
                minProperties: 1
                type: object
                x-kubernetes-validations:
                - message: each key must be machines, cpu, memory, ephemeral-storage, pods or a name such
                    as nvidia.com/gpu
                  rule: self.all(key, key.matches('^(machines|cpu|memory|ephemeral-storage|pods|hugepages-.+|.+/.+)$'))
                - message: each limit must be 0 or more
                  rule: self.all(key, type(self[key]) != int || self[key] >= 0)
              namespaces:
                description: The namespaces whose sets may draw on it.
                items:
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  type: string
                maxItems: 1000
                minItems: 1
                type: array
                x-kubernetes-list-type: set
            required:
            - limits
            - namespaces
            type: object
          status:
            description: The operators' shared ledger. Do not edit it.
            properties:
              grantsFrom:
                format: date-time
                type: string
                description: Nothing is granted before this, so that every set can first report what it
                  already has.
              used:
                additionalProperties:
                  type: integer
                description: What is reserved of each resource.
                type: object
              summary:
                description: The columns of kubectl get.
                properties:
                  used:
                    description: Each resource's use and limit.
                    type: string
                  holders:
                    description: The first sets that have reserved machines.
                    type: string
                  waiting:
                    description: How many sets wait.
                    type: integer
                type: object
              holders:
                description: The sets that hold a part of the quota, or wait for one.
                items:
                  description: One set's record, plus the machines that were granted to it since.
                  properties:
                    serial:
                      description: It rises with each change, so that an older record never replaces a
                        newer one.
                      type: integer
                    pools:
                      description: The pools that hold a part of the quota, or wait for one.
                      items:
                        description: What one pool has reserved, and what it waits for.
                        properties:
                          pool:
                            description: The pool's name.
                            type: string
                          size:
                            additionalProperties:
                              type: integer
                            description: What each machine takes of the quota's resources.
                            type: object
                          replicas:
                            description: The pool's size without its extra machines.
                            type: integer
                          machines:
                            description: How many extra machines are reserved.
                            type: integer
                          wants:
                            description: How many more it waits for.
                            type: integer
                          atOnce:
                            type: boolean
                            description: True if it needs all of those together.
                          since:
                            format: date-time
                            type: string
                            description: Since when it has waited. The earliest is served first.
                          stalled:
                            type: boolean
                            description: True if the pool is Stuck, paused or dropped, and so will not
                              release its machines soon.
                          outsideWindow:
                            type: boolean
                            description: True if the pool keeps its machines until its next maintenance
                              window.
                        required:
                        - pool
                        - size
                        - replicas
                        type: object
                      type: array
                    set:
                      description: As namespace/name.
                      type: string
                  required:
                  - serial
                  - set
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
