# Merge this into Argo CD's argocd-cm. A key with a wildcard can be given only in this form.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations: |
    "metal.ironcore.dev/*":
      health.lua: &ready |
        if obj.kind == "BMCSecret" or obj.kind == "ServerBootConfiguration" then
          return {status = "Healthy"}
        end
        for _, condition in ipairs((obj.status or {}).conditions or {}) do
          local generation = condition.observedGeneration or obj.metadata.generation
          if condition.type == "Ready" and generation == obj.metadata.generation then
            local reason, status = condition.reason, "Degraded"
            if condition.status == "True" then
              status = "Healthy"
            elseif reason == "Suspended" or reason == "WaitingForResume" then
              status = "Suspended"
            -- It starts with Waiting. Argo CD leaves out the string library.
            elseif (reason >= "Waiting" and reason < "Waitinh") or reason == "KindNotServed" then
              status = "Progressing"
            end
            return {status = status, message = condition.message}
          end
        end
        return {status = "Progressing", message = "the operator has not seen this spec yet"}
    "davit.dev/*":
      health.lua: *ready
