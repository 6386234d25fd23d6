# `make generate` builds assets/davit.yaml from this Namespace and the rendered chart. That file needs cert-manager and
# the CRDs in crds/. Replace the image and each CHANGE-ME before you apply it.
apiVersion: v1
kind: Namespace
metadata:
  name: davit-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
