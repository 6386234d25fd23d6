# Generated from the bundled plugins by `make generate`.
bios-settings:
  rules:
    - {"default":"","rule":{"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["biossettings"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["biossettings/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["biossettings/status"],"verbs":["patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcs"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcsecrets"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["endpoints"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servers"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"default","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servermaintenances"],"verbs":["create","delete","get","list","patch","watch"]},"setting":"manager-namespace"}
    - {"default":"default","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servermaintenances/finalizers"],"verbs":["update"]},"setting":"manager-namespace"}
  webhooks:
    - {"admissionReviewVersions":["v1"],"clientConfig":{"service":{"path":"/validate-metal-ironcore-dev-v1alpha1-biossettings"}},"failurePolicy":"Fail","name":"biossettings.bios-settings.davit.dev","rules":[{"apiGroups":["metal.ironcore.dev"],"apiVersions":["v1alpha1"],"operations":["CREATE","UPDATE","DELETE"],"resources":["biossettings"]}],"sideEffects":"None"}
bios-version:
  rules:
    - {"default":"","rule":{"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["biosversions"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["biosversions/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["biosversions/status"],"verbs":["patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcs"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcsecrets"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["endpoints"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servers"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"$(manager-namespace)","rule":{"apiGroups":[""],"resources":["secrets"],"verbs":["get"]},"setting":"firmware-source-namespace"}
    - {"default":"default","rule":{"apiGroups":[""],"resources":["secrets"],"verbs":["get"]},"setting":"manager-namespace"}
    - {"default":"default","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servermaintenances"],"verbs":["create","delete","get","list","patch","watch"]},"setting":"manager-namespace"}
    - {"default":"default","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servermaintenances/finalizers"],"verbs":["update"]},"setting":"manager-namespace"}
  webhooks:
    - {"admissionReviewVersions":["v1"],"clientConfig":{"service":{"path":"/validate-metal-ironcore-dev-v1alpha1-biosversion"}},"failurePolicy":"Fail","name":"biosversion.bios-version.davit.dev","rules":[{"apiGroups":["metal.ironcore.dev"],"apiVersions":["v1alpha1"],"operations":["CREATE","UPDATE","DELETE"],"resources":["biosversions"]}],"sideEffects":"None"}
bmc:
  rules:
    - {"default":"","rule":{"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcs"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcs/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcs/status"],"verbs":["patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcsecrets"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcsettings"],"verbs":["delete","get"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["endpoints"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servers"],"verbs":["create","delete","get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servers/finalizers"],"verbs":["update"]},"setting":""}
  webhooks: []
bmc-events:
  rules:
    - {"default":"","rule":{"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcs"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcs/status"],"verbs":["patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcsecrets"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["endpoints"],"verbs":["get","list","watch"]},"setting":""}
  webhooks: []
bmc-login:
  rules:
    - {"default":"","rule":{"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcs"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcs/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcs/status"],"verbs":["patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcsecrets"],"verbs":["create","delete","get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcsecrets/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["endpoints"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servers"],"verbs":["get","list","watch"]},"setting":""}
  webhooks: []
bmc-reset:
  rules:
    - {"default":"","rule":{"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["biosversions"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcs"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcs/status"],"verbs":["patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcsecrets"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcversions"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["componentversions"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["endpoints"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servers"],"verbs":["get","list","watch"]},"setting":""}
  webhooks: []
bmc-settings:
  rules:
    - {"default":"","rule":{"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcs"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcsecrets"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcsettings"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcsettings/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcsettings/status"],"verbs":["patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["endpoints"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servers"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servers/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"$(manager-namespace)","rule":{"apiGroups":[""],"resources":["configmaps"],"verbs":["get","list","watch"]},"setting":"firmware-source-namespace"}
    - {"default":"$(manager-namespace)","rule":{"apiGroups":[""],"resources":["secrets"],"verbs":["get","list","watch"]},"setting":"firmware-source-namespace"}
    - {"default":"default","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servermaintenances"],"verbs":["create","delete","get","list","patch","watch"]},"setting":"manager-namespace"}
    - {"default":"default","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servermaintenances/finalizers"],"verbs":["update"]},"setting":"manager-namespace"}
  webhooks:
    - {"admissionReviewVersions":["v1"],"clientConfig":{"service":{"path":"/validate-metal-ironcore-dev-v1alpha1-bmcsettings"}},"failurePolicy":"Fail","name":"bmcsettings.bmc-settings.davit.dev","rules":[{"apiGroups":["metal.ironcore.dev"],"apiVersions":["v1alpha1"],"operations":["CREATE","UPDATE","DELETE"],"resources":["bmcsettings"]}],"sideEffects":"None"}
bmc-user:
  rules:
    - {"default":"","rule":{"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcs"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcsecrets"],"verbs":["create","delete","get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcsecrets/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcusers"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcusers/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcusers/status"],"verbs":["patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["endpoints"],"verbs":["get","list","watch"]},"setting":""}
  webhooks: []
bmc-version:
  rules:
    - {"default":"","rule":{"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcs"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcsecrets"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcversions"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcversions/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcversions/status"],"verbs":["patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["endpoints"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servers"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servers/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"$(manager-namespace)","rule":{"apiGroups":[""],"resources":["secrets"],"verbs":["get"]},"setting":"firmware-source-namespace"}
    - {"default":"default","rule":{"apiGroups":[""],"resources":["secrets"],"verbs":["get"]},"setting":"manager-namespace"}
    - {"default":"default","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servermaintenances"],"verbs":["create","delete","get","list","patch","watch"]},"setting":"manager-namespace"}
    - {"default":"default","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servermaintenances/finalizers"],"verbs":["update"]},"setting":"manager-namespace"}
  webhooks:
    - {"admissionReviewVersions":["v1"],"clientConfig":{"service":{"path":"/validate-metal-ironcore-dev-v1alpha1-bmcversion"}},"failurePolicy":"Fail","name":"bmcversion.bmc-version.davit.dev","rules":[{"apiGroups":["metal.ironcore.dev"],"apiVersions":["v1alpha1"],"operations":["CREATE","UPDATE","DELETE"],"resources":["bmcversions"]}],"sideEffects":"None"}
boot:
  rules:
    - {"default":"","rule":{"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":[""],"resources":["secrets"],"verbs":["get","list"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["serverbootconfigurations"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["serverbootconfigurations/status"],"verbs":["patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["serverclaims"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servers"],"verbs":["get","list","watch"]},"setting":""}
  webhooks: []
boot-configuration:
  rules:
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["serverbootconfigurations"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["serverbootconfigurations/status"],"verbs":["patch"]},"setting":""}
  webhooks: []
cluster-dns:
  rules:
    - {"default":"","rule":{"apiGroups":[""],"resources":["services"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["discovery.k8s.io"],"resources":["endpointslices"],"verbs":["get","list","watch"]},"setting":""}
  webhooks: []
component-version:
  rules:
    - {"default":"","rule":{"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcs"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcsecrets"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["componentversions"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["componentversions/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["componentversions/status"],"verbs":["patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["endpoints"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servers"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"$(manager-namespace)","rule":{"apiGroups":[""],"resources":["secrets"],"verbs":["get"]},"setting":"firmware-source-namespace"}
    - {"default":"default","rule":{"apiGroups":[""],"resources":["secrets"],"verbs":["get"]},"setting":"manager-namespace"}
    - {"default":"default","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servermaintenances"],"verbs":["create","delete","get","list","patch","watch"]},"setting":"manager-namespace"}
    - {"default":"default","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servermaintenances/finalizers"],"verbs":["update"]},"setting":"manager-namespace"}
  webhooks:
    - {"admissionReviewVersions":["v1"],"clientConfig":{"service":{"path":"/validate-metal-ironcore-dev-v1alpha1-componentversion"}},"failurePolicy":"Fail","name":"componentversion.component-version.davit.dev","rules":[{"apiGroups":["metal.ironcore.dev"],"apiVersions":["v1alpha1"],"operations":["CREATE","UPDATE","DELETE"],"resources":["componentversions"]}],"sideEffects":"None"}
csi-driver-set:
  rules:
    - {"default":"","rule":{"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["cloudcredential.openshift.io"],"resources":["credentialsrequests"],"verbs":["create","delete","get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["cloudcredential.openshift.io"],"resources":["credentialsrequests/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["operator.openshift.io"],"resources":["cloudcredentials"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["operator.openshift.io"],"resources":["clustercsidrivers"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["operator.openshift.io"],"resources":["clustercsidrivers/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["operator.openshift.io"],"resources":["clustercsidrivers/status"],"verbs":["patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["rbac.authorization.k8s.io"],"resources":["clusterrolebindings"],"verbs":["create","delete","get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["rbac.authorization.k8s.io"],"resources":["clusterrolebindings/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["rbac.authorization.k8s.io"],"resources":["clusterroles"],"verbs":["bind","create","delete","escalate","get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["rbac.authorization.k8s.io"],"resources":["clusterroles/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["storage.k8s.io"],"resources":["csidrivers"],"verbs":["create","delete","get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["storage.k8s.io"],"resources":["csidrivers/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["storage.k8s.io"],"resources":["storageclasses"],"verbs":["create","delete","get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["storage.k8s.io"],"resources":["storageclasses/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"openshift-cluster-csi-drivers","rule":{"apiGroups":[""],"resources":["configmaps"],"verbs":["get","list"]},"setting":"csi-namespace"}
    - {"default":"openshift-cluster-csi-drivers","rule":{"apiGroups":[""],"resources":["secrets"],"verbs":["get","list","watch"]},"setting":"csi-namespace"}
    - {"default":"openshift-cluster-csi-drivers","rule":{"apiGroups":[""],"resources":["serviceaccounts"],"verbs":["create","delete","get","list","patch","watch"]},"setting":"csi-namespace"}
    - {"default":"openshift-cluster-csi-drivers","rule":{"apiGroups":[""],"resources":["serviceaccounts/finalizers"],"verbs":["update"]},"setting":"csi-namespace"}
    - {"default":"openshift-cluster-csi-drivers","rule":{"apiGroups":["apps"],"resources":["daemonsets"],"verbs":["create","delete","get","list","patch","watch"]},"setting":"csi-namespace"}
    - {"default":"openshift-cluster-csi-drivers","rule":{"apiGroups":["apps"],"resources":["daemonsets/finalizers"],"verbs":["update"]},"setting":"csi-namespace"}
    - {"default":"openshift-cluster-csi-drivers","rule":{"apiGroups":["apps"],"resources":["deployments"],"verbs":["create","delete","get","list","patch","watch"]},"setting":"csi-namespace"}
    - {"default":"openshift-cluster-csi-drivers","rule":{"apiGroups":["apps"],"resources":["deployments/finalizers"],"verbs":["update"]},"setting":"csi-namespace"}
    - {"default":"openshift-cluster-csi-drivers","rule":{"apiGroups":["rbac.authorization.k8s.io"],"resources":["rolebindings"],"verbs":["create","delete","get","list","patch","watch"]},"setting":"csi-namespace"}
    - {"default":"openshift-cluster-csi-drivers","rule":{"apiGroups":["rbac.authorization.k8s.io"],"resources":["rolebindings/finalizers"],"verbs":["update"]},"setting":"csi-namespace"}
    - {"default":"openshift-cluster-csi-drivers","rule":{"apiGroups":["rbac.authorization.k8s.io"],"resources":["roles"],"verbs":["bind","create","delete","escalate","get","list","patch","watch"]},"setting":"csi-namespace"}
    - {"default":"openshift-cluster-csi-drivers","rule":{"apiGroups":["rbac.authorization.k8s.io"],"resources":["roles/finalizers"],"verbs":["update"]},"setting":"csi-namespace"}
  webhooks: []
dns-record:
  rules:
    - {"default":"","rule":{"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcs"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcs/status"],"verbs":["patch"]},"setting":""}
  webhooks: []
endpoint:
  rules:
    - {"default":"","rule":{"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcs"],"verbs":["create","delete","get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcs/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcsecrets"],"verbs":["create","delete","get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcsecrets/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["endpoints"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["endpoints/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["endpoints/status"],"verbs":["patch"]},"setting":""}
  webhooks:
    - {"admissionReviewVersions":["v1"],"clientConfig":{"service":{"path":"/validate-metal-ironcore-dev-v1alpha1-endpoint"}},"failurePolicy":"Fail","name":"endpoint.endpoint.davit.dev","rules":[{"apiGroups":["metal.ironcore.dev"],"apiVersions":["v1alpha1"],"operations":["CREATE","UPDATE"],"resources":["endpoints"]}],"sideEffects":"None"}
    - {"admissionReviewVersions":["v1"],"clientConfig":{"service":{"path":"/validate-metal-ironcore-dev-v1alpha1-bmcsecret"}},"failurePolicy":"Fail","name":"bmcsecret.endpoint.davit.dev","rules":[{"apiGroups":["metal.ironcore.dev"],"apiVersions":["v1alpha1"],"operations":["UPDATE"],"resources":["bmcsecrets"]}],"sideEffects":"None"}
firmware-images:
  rules:
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["biosversions"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcversions"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["componentversions"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"$(manager-namespace)","rule":{"apiGroups":[""],"resources":["secrets"],"verbs":["get"]},"setting":"firmware-source-namespace"}
    - {"default":"default","rule":{"apiGroups":[""],"resources":["secrets"],"verbs":["get"]},"setting":"manager-namespace"}
  webhooks: []
firmware-sets:
  rules:
    - {"default":"","rule":{"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["biossettings"],"verbs":["create","delete","get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["biossettings/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["biossettingssets"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["biossettingssets/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["biossettingssets/status"],"verbs":["patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["biosversions"],"verbs":["create","delete","get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["biosversions/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["biosversionsets"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["biosversionsets/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["biosversionsets/status"],"verbs":["patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcs"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcs/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcsettings"],"verbs":["create","delete","get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcsettings/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcsettingssets"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcsettingssets/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcsettingssets/status"],"verbs":["patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcversions"],"verbs":["create","delete","get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcversions/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcversionsets"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcversionsets/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcversionsets/status"],"verbs":["patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["componentversions"],"verbs":["create","delete","get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["componentversions/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["componentversionsets"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["componentversionsets/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["componentversionsets/status"],"verbs":["patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servers"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servers/finalizers"],"verbs":["update"]},"setting":""}
  webhooks: []
metal-metrics:
  rules:
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["biossettings"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["biossettingssets"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["biosversions"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["biosversionsets"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcs"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcsettings"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcsettingssets"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcusers"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcversions"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcversionsets"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["componentversions"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["componentversionsets"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["endpoints"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["serverclaims"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servermaintenances"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servers"],"verbs":["get","list","watch"]},"setting":""}
  webhooks: []
metaldata:
  rules:
    - {"default":"","rule":{"apiGroups":[""],"resources":["secrets"],"verbs":["get","list"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["serverclaims"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servers"],"verbs":["get","list","watch"]},"setting":""}
  webhooks: []
namespace-security:
  rules:
    - {"default":"","rule":{"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":[""],"resources":["namespaces"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["security.internal.openshift.io"],"resources":["rangeallocations"],"verbs":["create","delete","get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["security.internal.openshift.io"],"resources":["rangeallocations/finalizers"],"verbs":["update"]},"setting":""}
  webhooks: []
server:
  rules:
    - {"default":"","rule":{"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["maintenance.metal.ironcore.dev"],"resources":["servermaintenances"],"verbs":["get","list"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["biossettings"],"verbs":["delete","get"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcs"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcsecrets"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["endpoints"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["serverbootconfigurations"],"verbs":["delete","get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["serverbootconfigurations/status"],"verbs":["patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["serverclaims"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servermaintenances"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servers"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servers/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servers/status"],"verbs":["patch"]},"setting":""}
    - {"default":"default","rule":{"apiGroups":[""],"resources":["configmaps"],"verbs":["create","delete","get","list","patch","watch"]},"setting":"manager-namespace"}
    - {"default":"default","rule":{"apiGroups":[""],"resources":["configmaps/finalizers"],"verbs":["update"]},"setting":"manager-namespace"}
    - {"default":"default","rule":{"apiGroups":[""],"resources":["secrets"],"verbs":["create","delete","get","patch"]},"setting":"manager-namespace"}
    - {"default":"default","rule":{"apiGroups":[""],"resources":["secrets/finalizers"],"verbs":["update"]},"setting":"manager-namespace"}
    - {"default":"default","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["serverbootconfigurations"],"verbs":["create","delete","get","patch"]},"setting":"manager-namespace"}
    - {"default":"default","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["serverbootconfigurations/finalizers"],"verbs":["update"]},"setting":"manager-namespace"}
  webhooks:
    - {"admissionReviewVersions":["v1"],"clientConfig":{"service":{"path":"/validate-metal-ironcore-dev-v1alpha1-server"}},"failurePolicy":"Fail","name":"server.server.davit.dev","rules":[{"apiGroups":["metal.ironcore.dev"],"apiVersions":["v1alpha1"],"operations":["DELETE"],"resources":["servers"]}],"sideEffects":"None"}
server-claim:
  rules:
    - {"default":"","rule":{"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["serverbootconfigurations"],"verbs":["create","delete","get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["serverbootconfigurations/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["serverclaims"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["serverclaims/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["serverclaims/status"],"verbs":["patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servermaintenances"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["serverreadinessrules"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["serverreadinessrules/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servers"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servers/finalizers"],"verbs":["update"]},"setting":""}
  webhooks: []
server-health:
  rules:
    - {"default":"","rule":{"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcs"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcsecrets"],"verbs":["get"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["endpoints"],"verbs":["get","list"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["serverclaims"],"verbs":["get","list","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["serverclaims/status"],"verbs":["patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servers"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servers/status"],"verbs":["patch"]},"setting":""}
  webhooks: []
server-maintenance:
  rules:
    - {"default":"","rule":{"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["biossettings"],"verbs":["get","list"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["biosversions"],"verbs":["get","list"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcsettings"],"verbs":["get","list"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["bmcversions"],"verbs":["get","list"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["componentversions"],"verbs":["get","list"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["serverbootconfigurations"],"verbs":["create","delete","get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["serverbootconfigurations/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["serverclaims"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["serverclaims/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servermaintenances"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servermaintenances/finalizers"],"verbs":["update"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servermaintenances/status"],"verbs":["patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servers"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servers/finalizers"],"verbs":["update"]},"setting":""}
  webhooks: []
server-readiness:
  rules:
    - {"default":"","rule":{"apiGroups":[""],"resources":["events"],"verbs":["create","patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["serverreadinessrules"],"verbs":["get","list","patch","watch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["serverreadinessrules/status"],"verbs":["patch"]},"setting":""}
    - {"default":"","rule":{"apiGroups":["metal.ironcore.dev"],"resources":["servers"],"verbs":["get","list","patch","watch"]},"setting":""}
  webhooks: []
