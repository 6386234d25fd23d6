#!/bin/sh
# The probe image's entry point. It starts lldpd, and passes its arguments to `davit probe`.
# lldpd returns once it is in the background, and by then lldpctl can connect to it.
lldpd || echo "lldpd did not start, so no LLDP neighbors will be reported" >&2
exec /davit probe "$@"
