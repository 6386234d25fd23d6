# Servers enter maintenance only on Sundays from 02:00 to 06:00 in Berlin. Every firmware flow starts with a
# maintenance. A maintenance that has started finishes, so no machine is left between off and on.
apiVersion: davit.dev/v1alpha1
kind: Policy
metadata:
  name: maintenance-window
spec:
  rules:
    - name: sunday-night
      message: maintenance starts on Sundays between 02:00 and 06:00
      objects: {apiVersion: metal.ironcore.dev/v1alpha1, kind: Server}
      when: >-
        effect.after != null && has(effect.after.spec.serverMaintenanceRef) &&
        (effect.before == null || effect.after.spec.serverMaintenanceRef != effect.before.spec.?serverMaintenanceRef.orValue(null)) &&
        !(now.getDayOfWeek('Europe/Berlin') == 0 && now.getHours('Europe/Berlin') in [2, 3, 4, 5])
      deny: {}
