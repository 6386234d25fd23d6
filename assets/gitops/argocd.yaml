# Health checks for Davit's kinds. Merge this into Argo CD's argocd-cm. They are under the single key
# resource.customizations, because only that form allows a wildcard for the kind.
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
            -- The range matches reasons that start with Waiting, since Argo CD leaves out the string library.
            elseif (reason >= "Waiting" and reason < "Waitinh") or reason == "KindNotServed" then
              status = "Progressing"
            end
            return {status = status, message = condition.message}
          end
        end
        return {status = "Progressing", message = "the operator has not seen this spec yet"}
    "davit.dev/*":
      health.lua: *ready
