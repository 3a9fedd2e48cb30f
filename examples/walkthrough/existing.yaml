# Two pools that no NodePoolSet owns, in the sandbox's fake cloud.
apiVersion: nodepoolset.dev/v1alpha1
kind: FakeGroup
metadata: {name: old-system}
spec:
  cloud: default
  version: "1.33.5"
  machineType: n2-standard-4
  image: fake-os
  bootDiskSizeGB: 100
  zones: [zone-a]
---
apiVersion: nodepoolset.dev/v1alpha1
kind: FakeGroup
metadata: {name: old-web}
spec:
  cloud: default
  version: "1.33.5"
  machineType: n2-standard-4
  image: fake-os
  bootDiskSizeGB: 100
  zones: [zone-a]
---
apiVersion: nodepoolset.dev/v1alpha1
kind: FakeMachine
metadata: {name: old-system-1, finalizers: [fake.nodepoolset.dev/shutdown]}
spec: {cloud: default, group: old-system, zone: zone-a, token: "1"}
---
apiVersion: nodepoolset.dev/v1alpha1
kind: FakeMachine
metadata: {name: old-web-1, finalizers: [fake.nodepoolset.dev/shutdown]}
spec: {cloud: default, group: old-web, zone: zone-a, token: "1"}
---
apiVersion: nodepoolset.dev/v1alpha1
kind: FakeMachine
metadata: {name: old-web-2, finalizers: [fake.nodepoolset.dev/shutdown]}
spec: {cloud: default, group: old-web, zone: zone-a, token: "2"}
