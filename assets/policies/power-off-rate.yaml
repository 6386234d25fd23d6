# At most ten machines a minute are powered off or restarted. The rule looks only at the Redfish request, and lists the
# harmless requests rather than the harmful ones, so it binds a hostile plugin too.
apiVersion: davit.dev/v1alpha1
kind: Policy
metadata:
  name: power-off-rate
spec:
  rules:
    - name: ten-a-minute
      redfish: {}
      when: >-
        effect.path.contains('.reset')
          ? effect.body != {'ResetType': 'On'} && effect.body != {'ResetType': 'ForceOn'}
          : effect.body.exists(name, name.matches('(?i)^PowerState$') && effect.body[name] != 'On')
      rate: {max: 10, window: 1m}
