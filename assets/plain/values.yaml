# The values with which assets/davit.yaml is rendered. It uses cert-manager, because a certificate made by the chart
# would put its key into Git.
crds: {davit: false, metal: false}
webhooks: {certManager: true}
flags:
  probe-os-image: CHANGE-ME
  probe-image: CHANGE-ME
  registry-url: http://CHANGE-ME:10000
