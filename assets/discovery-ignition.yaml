# What a machine runs while it is being discovered. --discovery-ignition-path replaces this file.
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
    - name: container-runtime.service
      enabled: true
      contents: |
        [Unit]
        Description=Install a container runtime for the discovery agent
        Wants=network-online.target
        After=network-online.target

        [Service]
        Type=oneshot
        RemainAfterExit=yes
        Restart=on-failure
        RestartSec=10
        Environment=DEBIAN_FRONTEND=noninteractive
        ExecStart=/usr/bin/apt-get update
        ExecStart=/usr/bin/apt-get install --yes docker.io
        ExecStart=/usr/bin/systemctl start docker.service

        [Install]
        WantedBy=multi-user.target
    - name: metalprobe.service
      enabled: true
      contents: |
        [Unit]
        Description=Report this machine to the registry
        Wants=container-runtime.service
        After=container-runtime.service
        StartLimitIntervalSec=0

        [Service]
        Restart=always
        RestartSec=10
        ExecStartPre=-/usr/bin/docker rm --force metalprobe
        ExecStart=/usr/bin/docker run --rm --name metalprobe --privileged --network host {{.Image}} {{.Flags}}

        [Install]
        WantedBy=multi-user.target
