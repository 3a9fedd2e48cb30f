# Generated from the pydantic models by `make crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: fakegroups.nodepoolset.dev
spec:
  group: nodepoolset.dev
  scope: Cluster
  names:
    kind: FakeGroup
    plural: fakegroups
    singular: fakegroup
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {}
    additionalPrinterColumns:
    - name: Type
      type: string
      jsonPath: .spec.machineType
    - name: Image
      type: string
      jsonPath: .spec.image
    - name: Min
      type: integer
      jsonPath: .spec.size.min
    - name: Max
      type: integer
      jsonPath: .spec.size.max
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: Identical machines of the fake cloud. Deleting it deletes them.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What the group's machines are made from.
            properties:
              version:
                default: 1.34.0
                type: string
              machineType:
                default: n2-standard-4
                type: string
              image:
                default: fake-os
                type: string
              bootDiskSizeGB:
                default: 100
                type: integer
              allocatable:
                additionalProperties:
                  pattern: ^[0-9]{1,18}([.][0-9]{1,9})?(m|k|M|G|T|Ki|Mi|Gi|Ti)?$
                  x-kubernetes-int-or-string: true
                type: object
              cloud:
                default: default
                type: string
              compact:
                default: false
                type: boolean
              policyName:
                type: string
              reservation:
                type: string
              zones:
                items:
                  type: string
                type: array
              bounds:
                description: The autoscaler's least and most machines. Empty turns it off.
                items:
                  type: integer
                type: array
              labels:
                additionalProperties:
                  type: string
                type: object
              taints:
                items:
                  properties:
                    key:
                      type: string
                    value:
                      default: ''
                      type: string
                    effect:
                      type: string
                  required:
                  - key
                  - effect
                  type: object
                type: array
              size:
                description: For a group that you define. Without it, the cloud starts no machine by itself.
                properties:
                  min:
                    maximum: 5000
                    minimum: 0
                    type: integer
                  max:
                    minimum: 0
                    type: integer
                  fixed:
                    default: false
                    description: No set may change the size, so the cloud replaces each machine that a
                      set removes.
                    type: boolean
                required:
                - min
                - max
                type: object
                x-kubernetes-validations:
                - message: min must not be above max
                  rule: self.min <= self.max
                - message: with fixed, min and max must be equal
                  rule: '!self.fixed || self.min == self.max'
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - rule: '!has(self.spec.size) || self.metadata.name.size() <= 52'
          message: metadata.name must be at most 52 characters, because it begins the names of the nodes
