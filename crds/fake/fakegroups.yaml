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
              cloud:
                type: string
              version:
                type: string
              machineType:
                type: string
              image:
                type: string
              bootDiskSizeGB:
                type: integer
              allocatable:
                additionalProperties:
                  pattern: ^[0-9]{1,18}([.][0-9]{1,9})?(m|k|M|G|T|Ki|Mi|Gi|Ti)?$
                  x-kubernetes-int-or-string: true
                type: object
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
            required:
            - cloud
            - version
            - machineType
            - image
            - bootDiskSizeGB
            type: object
        required:
        - spec
        type: object
