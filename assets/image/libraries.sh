#!/usr/bin/env bash
# Copies the shared libraries of some programs into an image's root folder: libraries.sh ROOT PROGRAM...
set -euo pipefail
root=$1
shift

# The loader stays where the binary names it, and the libraries go where the loader looks.
for program in "$@"; do ldd "$program"; done | while read -r name _ path _; do
  if [[ $name == /* ]]; then
    install -D -m 755 "$name" "$root$name"
  elif [[ $path == /* ]]; then
    install -D -m 755 "$path" "$root/usr/lib/$name"
  elif [[ $path == not ]]; then
    echo "The library $name is not installed." >&2
    exit 1
  fi
done
