# At most ten machines a minute are powered off or restarted. The rule looks only at the Redfish request, so it binds
# a hostile plugin too.
apiVersion: davit.dev/v1alpha1
kind: Policy
metadata:
  name: power-off-rate
spec:
  rules:
    - name: ten-a-minute
      redfish: {does: [power-off, restart]}
      rate: {max: 10, window: 1m}
