# The RBAC rules that the operator needs whichever plugins run, in the format of plugins.yaml.
- rule: {apiGroups: [davit.dev], resources: [policies], verbs: [get, list, watch]}
- rule: {apiGroups: [davit.dev], resources: [policies/status], verbs: [patch]}
- rule: {apiGroups: [davit.dev], resources: [plugins], verbs: [create, delete, get, list, watch]}
- rule: {apiGroups: [davit.dev], resources: [plugins/status], verbs: [patch]}
- rule: {apiGroups: [davit.dev], resources: [inquiries], verbs: [delete, get, list, watch]}
- rule: {apiGroups: [davit.dev], resources: [inquiries/status], verbs: [patch]}
- rule: {apiGroups: [""], resources: [events], verbs: [create]}
# The secure metrics endpoint authenticates and authorizes its clients with these two reviews.
- rule: {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
- rule: {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
- setting: lease-namespace
  rule: {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, get, patch]}
# The operator reads the ConfigMap sources and the pull secrets of Plugins.
- setting: release-namespace
  rule: {apiGroups: [""], resources: [configmaps], verbs: [get]}
- setting: release-namespace
  rule: {apiGroups: [""], resources: [secrets], verbs: [get]}
