# What a machine runs while it is being discovered. --discovery-ignition-path replaces this file.
# The discovery OS must have containerd and its client, ctr.
variant: fcos
version: 1.3.0
passwd:
  users:
    - name: metal
      groups: [wheel]
      password_hash: "{{.PasswordHash}}"
      ssh_authorized_keys: ["{{.SSHPublicKey}}"]
systemd:
  units:
    # The root of an OS that boots from the network is often an overlay, which cannot hold containerd's own overlays.
    - name: var-lib-containerd.mount
      contents: |
        [Unit]
        Description=Keep container images in memory

        [Mount]
        Type=tmpfs
        What=tmpfs
        Where=/var/lib/containerd
        Options=size=4g,mode=0700
    - name: containerd.service
      enabled: true
      dropins:
        - name: images-in-memory.conf
          contents: |
            [Unit]
            RequiresMountsFor=/var/lib/containerd
    - name: metalprobe.service
      enabled: true
      contents: |
        [Unit]
        Description=Report this machine to the registry
        Wants=containerd.service network-online.target
        After=containerd.service network-online.target
        StartLimitIntervalSec=0

        [Service]
        Restart=always
        RestartSec=10
        # The pull counts towards this limit.
        TimeoutStartSec=10min
        # An attempt that was killed leaves its task and container behind.
        ExecStartPre=-/usr/bin/ctr tasks delete --force metalprobe
        ExecStartPre=-/usr/bin/ctr containers delete metalprobe
        ExecStartPre=/usr/bin/ctr images pull {{.Image}}
        ExecStart=/usr/bin/ctr run --rm --privileged --net-host {{.Image}} metalprobe ./launch.sh {{.Flags}}

        [Install]
        WantedBy=multi-user.target
