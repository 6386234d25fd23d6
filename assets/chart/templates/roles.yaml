# ClusterRoles that the chart does not bind: viewer for `davit status`, explainer in addition for `davit explain` and
# the page's timelines, and metrics-reader for Prometheus.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-viewer
rules:
  - apiGroups: [metal.ironcore.dev]
    resources:
      [servers, bmcs, endpoints, serverclaims, serverbootconfigurations, servermaintenances, biossettings, biosversions,
       bmcsettings, bmcversions, biossettingssets, biosversionsets, bmcsettingssets, bmcversionsets, bmcusers,
       serverreadinessrules, componentversions, componentversionsets]
    verbs: [get, list, watch]
  - {apiGroups: [davit.dev], resources: [plugins, policies], verbs: [get, list, watch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-explainer
rules:
  - {apiGroups: [davit.dev], resources: [inquiries], verbs: [create, get, delete]}
  - {apiGroups: [""], resources: [events], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-metrics-reader
rules:
  - {nonResourceURLs: [/metrics], verbs: [get]}
