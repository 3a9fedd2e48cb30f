# Generated from the pydantic models by `make crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: fakemachines.nodepoolset.dev
spec:
  group: nodepoolset.dev
  scope: Cluster
  names:
    kind: FakeMachine
    plural: fakemachines
    singular: fakemachine
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Zone
      type: string
      jsonPath: .spec.zone
    - name: State
      type: string
      jsonPath: .status.state
    - name: Image
      type: string
      jsonPath: .status.builtFrom.image
    - name: Problem
      type: string
      jsonPath: .status.reason
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: A VM of the fake cloud, from the accepted request to its end. Deleting it is a VM
          dying.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Where the machine belongs.
            properties:
              cloud:
                type: string
              group:
                type: string
              zone:
                type: string
              token:
                type: string
              providerID:
                type: string
                description: For a stand-in of another cloud, which has its own form.
            required:
            - cloud
            - group
            - zone
            - token
            type: object
          status:
            description: What became of the request.
            properties:
              state:
                enum:
                - Creating
                - Running
                - Deleting
                type: string
              providerID:
                type: string
              reason:
                type: string
              message:
                type: string
              builtFrom:
                description: Its group's template when the cloud admitted it.
                properties:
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
                type: object
            type: object
        required:
        - spec
        type: object
