name: ci
on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
    - uses: actions/checkout@v4
    - uses: actions/setup-python@v5
      with: {python-version: "3.11"}
    - run: make test LONG=1
  kind:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
    - uses: actions/checkout@v4
    - uses: actions/setup-python@v5
      with: {python-version: "3.11"}
    - uses: helm/kind-action@v1
      with: {install_only: true}
    - run: make kind-up kind-test
    - if: failure()
      run: >-
        kubectl --kubeconfig .kind/kubeconfig logs --namespace nodepoolset --tail 500 --prefix
        --selector app.kubernetes.io/name=nodepoolset
