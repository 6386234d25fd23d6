#!/usr/bin/env bash
# Builds the images davit:VERSION and davit-probe:VERSION with buildah. `make image` runs it.
# The argument is the davit binary, and davit-operator must be in the same folder.
set -euo pipefail
davit=$1
here=$(dirname "$0")
operator=$(dirname "$davit")/davit-operator
version=$("$davit" --version | cut -d' ' -f2)
certificates=${CA_CERTIFICATES:-/etc/ssl/certs/ca-certificates.crt}
context=$(mktemp -d)
trap 'rm -rf "$context"' EXIT

install -D -m 755 -t "$context/bin" "$davit" "$operator"
install -D -m 644 "$certificates" "$context/root/etc/ssl/certs/ca-certificates.crt"
"$here/libraries.sh" "$context/root" "$davit" "$operator"
"$here/probe-root.sh" "$context/probe"
"$davit" plugin inspect --compile-cache "$context/precompiled" >/dev/null
chmod -R u=rwX,go=rX "$context/root" "$context/probe" "$context/precompiled"

for target in davit davit-probe; do
  buildah build --quiet --isolation chroot --file "$here/Containerfile" \
    --target "$target" --tag "$target:$version" "$context" >/dev/null
  echo "$target:$version"
done
