#!/usr/bin/env bash
# Fills a folder with what the probe image has beside davit: probe-root.sh ROOT
# The programs and the PCI database are copied from this system. PCI_IDS names another database.
set -euo pipefail
root=$1
here=$(dirname "$0")
PATH=$PATH:/usr/sbin
pci_ids=${PCI_IDS:-/usr/share/misc/pci.ids}
[[ -n ${PCI_IDS:-} || -f $pci_ids ]] || pci_ids=/usr/share/hwdata/pci.ids
[[ -f $pci_ids ]] || { echo "Install pci.ids (or hwdata), or set PCI_IDS to that file." >&2; exit 1; }

for place in bin/sh usr/sbin/{lldpd,lldpcli,ethtool}; do
  program=$(command -v "${place##*/}") || { echo "Install lldpd and ethtool: ${place##*/} is missing." >&2; exit 1; }
  install -D -m 755 "$program" "$root/$place"
  "$here/libraries.sh" "$root" "$program"
done
ln -s lldpcli "$root/usr/sbin/lldpctl"
install -m 755 "$here/launch.sh" "$root/launch.sh"
install -D -m 644 "$pci_ids" "$root/usr/share/misc/pci.ids"

# lldpd keeps its socket in /run, and drops its privileges to an account whose name depends on the distribution.
mkdir -p "$root"/{etc,run,var}
ln -s ../run "$root/var/run"
printf '%s\n' root:x:0:0::/:/bin/sh {_lldpd,lldpd}:x:100:100::/run/lldpd:/bin/false >"$root/etc/passwd"
printf '%s\n' root:x:0: {_lldpd,lldpd}:x:100: >"$root/etc/group"
