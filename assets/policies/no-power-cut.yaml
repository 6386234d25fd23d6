# Servers with the label `tier: db` are stopped and restarted only through their operating system.
apiVersion: davit.dev/v1alpha1
kind: Policy
metadata:
  name: databases
spec:
  mode: Enforce
  rules:
    - name: no-power-cut
      message: databases are shut down gracefully
      redfish: {does: [power-cut]}
      when: subjects.exists(server, server.metadata.?labels.tier.orValue('') == 'db')
      deny: {}
