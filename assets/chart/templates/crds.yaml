{{- range $family, $isOn := .Values.crds }}
{{- range $path, $_ := $.Files.Glob (printf "definitions/%s/*.yaml" $family) }}
{{- if $isOn }}
{{- $definition := $.Files.Get $path | fromYaml }}
{{- /* The API server prunes a field from every stored object as soon as its CRD lacks it. */}}
{{- $ours := first $definition.spec.versions }}
{{- range dig "spec" "versions" list (lookup $definition.apiVersion $definition.kind "" $definition.metadata.name) }}
{{- $schemas := dict "theirs" .schema.openAPIV3Schema "ours" $ours.schema.openAPIV3Schema "path" "" }}
{{- with eq .name $ours.name | ternary (include "davit.lostFields" $schemas | trim) (printf "the version %s" .name) }}
{{- fail (printf "replacing the CRD %s would drop %s; to keep the installed CRDs, set crds.%s=false" $definition.metadata.name . $family) }}
{{- end }}
{{- end }}
{{- $_ := set $definition.metadata "annotations" (dict
  "helm.sh/resource-policy" "keep"
  "argocd.argoproj.io/sync-options" "Prune=false,Delete=false"
  "kustomize.toolkit.fluxcd.io/prune" "disabled") }}
---
{{ toYaml $definition }}
{{- end }}
{{- end }}
{{- end }}
