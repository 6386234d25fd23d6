# At most ten machines a minute are powered off or restarted. It looks only at the request, and
# names what is harmless rather than what is not, so it binds a hostile plugin too.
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
