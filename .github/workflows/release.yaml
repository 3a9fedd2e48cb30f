# docs/install.md lists the repository's variables and the secret that this needs.
name: release
on:
  push:
    tags: ["v*"]
permissions: {}
concurrency: release-${{ github.ref }}
defaults:
  run: {shell: bash}
env:
  REGISTRY: ${{ vars.REGISTRY }}
jobs:
  package:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions: {contents: read}
    steps:
    - uses: actions/checkout@v4
      with: {persist-credentials: false}
    - uses: actions/setup-python@v5
      with: {python-version: "3.11"}
    - run: make .venv/installed
    - name: Check the tag against the versions, and build the wheel and the chart
      run: .venv/bin/python .github/package.py "$GITHUB_REF_NAME" "$REGISTRY"
    - name: Install the wheel as a user would, and start it
      run: |
        python -m venv "$RUNNER_TEMP/user"
        "$RUNNER_TEMP/user/bin/pip" install --quiet dist/*.whl
        "$RUNNER_TEMP/user/bin/nodepoolset" crds | grep -c '^kind: CustomResourceDefinition'
    - uses: actions/upload-artifact@v4
      with: {name: dist, path: dist/, if-no-files-found: error}
  test:
    needs: package
    permissions: {contents: read}
    uses: ./.github/workflows/ci.yaml
  image-and-chart:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions: {contents: read, packages: write}
    steps:
    - uses: actions/checkout@v4
      with: {persist-credentials: false}
    - uses: actions/download-artifact@v4
      with: {name: dist, path: dist}
    - uses: docker/setup-qemu-action@v3
      with: {platforms: arm64}
    - uses: docker/setup-buildx-action@v3
    - name: Log in
      env:
        # The job's token is used only on request, so that it never goes to another's registry.
        LOGIN: ${{ vars.REGISTRY_IS_GITHUB == 'true' && github.actor || vars.REGISTRY_USERNAME }}
        PASSWORD: ${{ vars.REGISTRY_IS_GITHUB == 'true' && github.token || secrets.REGISTRY_PASSWORD }}
      run: |
        : "${LOGIN:?Set the variable REGISTRY_USERNAME or REGISTRY_IS_GITHUB}"
        : "${PASSWORD:?Set the secret REGISTRY_PASSWORD}"
        docker login "${REGISTRY%%/*}" --username "$LOGIN" --password-stdin <<<"$PASSWORD"
        helm registry login "${REGISTRY%%/*}" --username "$LOGIN" --password-stdin <<<"$PASSWORD"
    - name: Publish the image
      run: >-
        docker buildx build --push --platform linux/amd64,linux/arm64
        --tag "$REGISTRY/nodepoolset:${GITHUB_REF_NAME#v}"
        --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
        --label "org.opencontainers.image.revision=$GITHUB_SHA"
        --label "org.opencontainers.image.version=${GITHUB_REF_NAME#v}"
        --label org.opencontainers.image.licenses=Apache-2.0 .
    - name: Publish the chart, now that its image exists
      run: helm push "dist/nodepoolset-${GITHUB_REF_NAME#v}.tgz" "oci://$REGISTRY/charts"
  wheel:
    needs: image-and-chart
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions: {contents: write}
    steps:
    - uses: actions/download-artifact@v4
      with: {name: dist, path: dist}
    - name: Publish the wheel and the chart's archive in a GitHub release
      env:
        GH_TOKEN: ${{ github.token }}
        GH_REPO: ${{ github.repository }}
      run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
