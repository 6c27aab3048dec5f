name: Release

on:
  push:
    tags: ['v[0-9]+.[0-9]+.[0-9]+']

permissions:
  contents: read

jobs:
  # Only this job runs the dependencies' code, and it cannot publish.
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
          package-manager-cache: false
      - uses: actions/setup-python@v6
        with:
          python-version: '3.13'
      - name: The tag is the package's version
        run: test "$GITHUB_REF_NAME" = "v$(node --print 'require("./package.json").version')"
      - run: npm ci
      - run: npm test
      # npm takes a provenance only from the repository that the package names. With "published", init takes the library from the registries.
      - run: |
          npm pkg set published=true --json
          npm pkg set repository.type=git "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
          mkdir "$RUNNER_TEMP/npm"
          npm pack --pack-destination "$RUNNER_TEMP/npm"
      - run: npm run package:python
      - uses: actions/upload-artifact@v6
        with:
          name: npm
          path: ${{ runner.temp }}/npm
          if-no-files-found: error
      - uses: actions/upload-artifact@v6
        with:
          name: python
          path: dist/python
          if-no-files-found: error

  npm:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    environment: release
    permissions:
      id-token: write
    steps:
      # Its npm is new enough for trusted publishing.
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - uses: actions/download-artifact@v7
        with:
          name: npm
      - run: npm publish ./*.tgz --provenance --access public

  pypi:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: python
          path: dist
      - uses: pypa/gh-action-pypi-publish@release/v1
