# At most two Servers of a rack are in maintenance. Servers without the label `rack` count as one rack. Updating a BMC's
# own firmware needs all of its Servers in maintenance at once, so keep max at or above their number.
apiVersion: davit.dev/v1alpha1
kind: Policy
metadata:
  name: rack-disruption
spec:
  rules:
    - name: two-per-rack
      message: two Servers of this rack are in maintenance
      objects: {apiVersion: metal.ironcore.dev/v1alpha1, kind: Server}
      limit:
        max: 2
        counts: has(member.spec.serverMaintenanceRef)
        per: member.metadata.?labels.rack.orValue('')
