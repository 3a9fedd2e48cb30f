- {apiGroups: [nodepoolset.dev], resources: [fakeclouds], verbs: [list, watch]}
- apiGroups: [nodepoolset.dev]
  resources: [fakegroups, fakemachines]
  verbs: [get, list, watch, create, patch, delete]
