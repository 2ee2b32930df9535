#!/usr/bin/env bash
# One step of .github/workflows/release.yml. Every name comes from the workflow's context, so a fork releases its own.
# The steps hand their results on in $RELEASE_DIR, whose files/ is attached to the release.
set -euo pipefail
cd "$(dirname "$0")/.."

fail() { echo "$1" >&2; exit 2; }

: "${REGISTRY:?}" "${RELEASE_DIR:?}" "${GITHUB_SERVER_URL:?}" "${GITHUB_REPOSITORY:?}" "${GITHUB_REF_NAME:?}"
version=$(node -p 'require("./package.json").version')
[ "$GITHUB_REF_NAME" = "v$version" ] || fail "The tag is $GITHUB_REF_NAME, but package.json has version $version."

source_url=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY
# A registry takes no capitals.
image=$REGISTRY/$(tr '[:upper:]' '[:lower:]' <<<"$GITHUB_REPOSITORY")
charts=$image/charts
files=$RELEASE_DIR/files
mkdir -p "$files"

# Further arguments go to `buildah build`.
push_image() {
  buildah build --platform linux/amd64,linux/arm64 --manifest "$image:$version" \
    --label "org.opencontainers.image.source=$source_url" \
    --label "org.opencontainers.image.version=$version" \
    --label "org.opencontainers.image.revision=${GITHUB_SHA:?}" "$@" .
  buildah manifest push --all --rm --digestfile "$RELEASE_DIR/image.digest" "$image:$version" "docker://$image:$version"
}

plain_manifests() {
  cat <<YAML
# steadyroll $version with the chart's default values, for Kubernetes 1.30 or later.
apiVersion: v1
kind: Namespace
metadata:
  name: steadyroll-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
YAML
  helm template steadyroll "$1" --namespace steadyroll-system --kube-version 1.30.0 --set "image.digest=$2" |
    sed '/^ *app.kubernetes.io\/managed-by: Helm$/d'
}

release_notes() {
  cat <<MARKDOWN
Install with Helm, or with kubectl alone on Kubernetes 1.30 or later:

    helm install steadyroll oci://$charts/steadyroll --version $version -n steadyroll-system --create-namespace --wait
    kubectl apply -f $source_url/releases/download/v$version/install.yaml

The \`steadyroll\` command, and \`kubectl steadyroll\`:

    npm install -g ./steadyroll-$version.tgz   # once you have downloaded it, below

To check the signatures, with cosign 3:

    signer="--certificate-identity $source_url/.github/workflows/release.yml@refs/tags/v$version --certificate-oidc-issuer https://token.actions.githubusercontent.com"
    cosign verify \$signer $image@$1
    cosign verify-attestation \$signer --type cyclonedx $image@$1
    cosign verify \$signer $charts/steadyroll:$version
    cosign verify-blob \$signer --bundle SHA256SUMS.sigstore.json SHA256SUMS && sha256sum --check --ignore-missing SHA256SUMS
MARKDOWN
}

make_files() {
  digest=$(<"$RELEASE_DIR/image.digest")
  copy=$(mktemp -d)
  trap 'rm -rf "$copy"' EXIT
  git ls-files -z --cached --others --exclude-standard | tar --null --files-from - -cf - | tar -xf - -C "$copy"
  ln -s "$PWD/node_modules" "$copy/node_modules"

  # The chart follows its appVersion. A digest in it would outrank a user's tag, and outlive `--reset-then-reuse-values`.
  chart=charts/steadyroll
  sed "s|^  repository: steadyroll\$|  repository: $image|" $chart/values.yaml >"$copy/$chart/values.yaml"
  grep -qF "repository: $image" "$copy/$chart/values.yaml" || fail "$chart/values.yaml has no 'repository: steadyroll'."
  # The registry links the chart to the repository by this.
  echo "sources: [$source_url]" >>"$copy/$chart/Chart.yaml"

  # The chart's archive has the same name as the npm package, so it stays out of files/.
  helm package "$copy/$chart" --destination "$RELEASE_DIR"
  plain_manifests "$RELEASE_DIR/steadyroll-$version.tgz" "$digest" >"$files/install.yaml"
  (cd "$copy" && npm pack --silent --pack-destination "$files")
  cp "$copy/dist/sbom.cdx.json" "$files"
  (cd "$files" && sha256sum install.yaml sbom.cdx.json "steadyroll-$version.tgz" >SHA256SUMS)
  release_notes "$digest" >"$RELEASE_DIR/notes.md"
}

push_chart() {
  helm push "$RELEASE_DIR/steadyroll-$version.tgz" "oci://$charts" 2>&1 | tee "$RELEASE_DIR/chart.log"
  sed -n 's/^Digest: //p' "$RELEASE_DIR/chart.log" >"$RELEASE_DIR/chart.digest"
}

# By digest, since a tag could have moved since the push.
sign() {
  pushed=$image@$(<"$RELEASE_DIR/image.digest")
  cosign sign --yes --recursive "$pushed"
  cosign attest --yes --type cyclonedx --predicate "$files/sbom.cdx.json" "$pushed"
  cosign sign --yes "$charts/steadyroll@$(<"$RELEASE_DIR/chart.digest")"
  cosign sign-blob --yes --bundle "$files/SHA256SUMS.sigstore.json" "$files/SHA256SUMS"
}

case ${1:-} in
  image) push_image "${@:2}" ;;
  files) make_files ;;
  chart) push_chart ;;
  sign) sign ;;
  *) fail 'Name a step: image, files, chart or sign, in that order.' ;;
esac
