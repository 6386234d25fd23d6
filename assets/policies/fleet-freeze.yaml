# While this Policy exists, no Server enters maintenance or gets a new claim. Work that has started finishes, and claims
# keep control of their own machines' power.
apiVersion: davit.dev/v1alpha1
kind: Policy
metadata:
  name: fleet-freeze
spec:
  rules:
    - name: no-new-maintenance
      message: the fleet is frozen
      objects: {apiVersion: metal.ironcore.dev/v1alpha1, kind: Server}
      when: >-
        effect.after != null && has(effect.after.spec.serverMaintenanceRef) &&
        (effect.before == null || effect.after.spec.serverMaintenanceRef != effect.before.spec.?serverMaintenanceRef.orValue(null))
      deny: {}
    - name: no-new-claims
      message: the fleet is frozen
      objects: {apiVersion: metal.ironcore.dev/v1alpha1, kind: Server}
      when: >-
        effect.after != null && has(effect.after.spec.serverClaimRef) &&
        (effect.before == null || !has(effect.before.spec.serverClaimRef))
      deny: {}
