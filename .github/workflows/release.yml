# `npm run check:release` rehearses the steps of scripts/release.sh against a registry on loopback.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  release:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
      packages: write
      # cosign signs as this workflow, so there is no key to keep.
      id-token: write
    env:
      REGISTRY: ghcr.io
      RELEASE_DIR: /tmp/release
      # One login, where buildah, Helm and cosign all look.
      DOCKER_CONFIG: /tmp/registry-login
      REGISTRY_AUTH_FILE: /tmp/registry-login/config.json
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v7
        with:
          node-version: 24
          package-manager-cache: false
      - uses: azure/setup-helm@v5
        with:
          version: v4.2.0
      - uses: sigstore/cosign-installer@v4.1.2
      - run: npm ci --ignore-scripts --no-audit --no-fund
      - name: Log in to the registry
        env:
          TOKEN: ${{ github.token }}
        run: buildah login --username "$GITHUB_ACTOR" --password-stdin "$REGISTRY" <<<"$TOKEN"
      - run: scripts/release.sh image
      - run: scripts/release.sh files
      - run: scripts/release.sh chart
      - run: scripts/release.sh sign
      # Last, so that nobody is told of a release that is half there.
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: >-
          gh release create "$GITHUB_REF_NAME" "$RELEASE_DIR"/files/* --repo "$GITHUB_REPOSITORY" --verify-tag
          --prerelease="$PRERELEASE" --notes-file "$RELEASE_DIR/notes.md" --generate-notes
