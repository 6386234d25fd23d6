{{- range $family, $isOn := .Values.crds }}
{{- range $path, $_ := $.Files.Glob (printf "definitions/%s/*.yaml" $family) }}
{{- if $isOn }}
{{- $definition := $.Files.Get $path | fromYaml }}
{{- $_ := set $definition.metadata "annotations" (dict
  "helm.sh/resource-policy" "keep"
  "argocd.argoproj.io/sync-options" "Prune=false,Delete=false"
  "kustomize.toolkit.fluxcd.io/prune" "disabled") }}
---
{{ toYaml $definition }}
{{- end }}
{{- end }}
{{- end }}
