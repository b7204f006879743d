install: [cron]
steps:
  - setup: {}
    keep:
      - ansible_facts/ansible_architecture
      - ansible_facts/ansible_all_ipv?_addresses
      - ansible_facts/ansible_default_ipv?
      - ansible_facts/ansible_distribution
      - ansible_facts/ansible_distribution_major_version
      - ansible_facts/ansible_distribution_release
      - ansible_facts/ansible_env/HOME
      - ansible_facts/ansible_fqdn
      - ansible_facts/ansible_hostname
      - ansible_facts/ansible_lsb
      - ansible_facts/ansible_nodename
      - ansible_facts/ansible_os_family
      - ansible_facts/ansible_pkg_mgr
      - ansible_facts/ansible_service_mgr
      - ansible_facts/ansible_system
      - ansible_facts/ansible_user_*
      - ansible_facts/ansible_userspace_*
      - ansible_facts/ansible_virtualization_type
  - before: |
      cd /etc/systemd/system
      printf '[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n' | tee demo.service demo-idle.service demo-masked.service >demo-each@.service
      printf '[Service]\nExecStart=/bin/false\n' >demo-broken.service
      printf '[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=/bin/true\n' >demo-once.service
      ln -sf /dev/null demo-masked.service
      systemctl daemon-reload; systemctl start demo-once demo-broken demo-each@1
    systemd: {name: demo, state: started, enabled: true, daemon_reload: true}
    keep: &unit [name, state, enabled, status/ActiveState, status/Id, status/LoadState]
    look: &demo systemctl is-active demo; systemctl is-enabled demo
  - {service_facts: {}, keep: [ansible_facts/services/demo*, ansible_facts/services/cron*, ansible_facts/services/ssh*, ansible_facts/services/procps*, ansible_facts/services/auditd*, ansible_facts/services/hwclock*]}
  - {service: {name: demo, state: restarted}, keep: *unit}
  - {service: {name: demo, state: stopped, enabled: false}, keep: *unit, look: *demo}
  - {ansible.posix.sysctl: {name: net.ipv4.ip_forward, value: 1, sysctl_file: /etc/sysctl.d/demo.conf}, look: cat /etc/sysctl.d/demo.conf}
  - {ansible.posix.mount: {path: /mnt/demo, src: tmpfs, fstype: tmpfs, opts: size=1m, state: mounted}, look: &mount grep -h /mnt/demo /etc/fstab; findmnt -no FSTYPE /mnt/demo; ls /mnt}
  - {ansible.posix.mount: {path: /mnt/demo, state: absent}, look: *mount}
  - {hostname: {name: renamed.example.com}, look: &name cat /etc/hostname; uname -n}
  - {hostname: {name: node2, use: systemd}, look: *name}
  - {community.general.timezone: {name: Europe/Paris}, look: readlink -f /etc/localtime}
  - {community.general.timezone: {name: Europe/Atlantis}, fails: true, look: readlink -f /etc/localtime}
  - community.general.alternatives: {name: iptables, path: /usr/sbin/iptables-legacy}
    look: update-alternatives --query iptables | grep -e ^Status -e ^Value
  - community.general.alternatives: {name: iptables, path: /usr/sbin/iptables-nft, state: auto}
    look: update-alternatives --query iptables | grep -e ^Status -e ^Value
  - {community.general.alternatives: {name: demo, link: /usr/local/bin/demo, path: /bin/true, priority: 7}, look: &choice update-alternatives --query demo}
  - {community.general.alternatives: {name: demo, path: /bin/false, state: present}, look: *choice}
  - {community.general.alternatives: {name: demo, path: /bin/true, state: absent}, look: *choice}
  - {cron: {name: backup, minute: 5, hour: "*/2", job: echo backup}, look: &table crontab -l}
  - {cron: {name: at boot, special_time: reboot, job: echo boot, disabled: true}, look: *table}
  - {cron: {name: MAILTO, env: true, job: ops@example.com}, look: *table}
  - {cron: {name: backup, weekday: 1, job: echo weekly}, look: *table}
  - {cron: {name: at boot, state: absent}, look: *table}
  - {cron: {name: tidy, cron_file: tidy, user: ops, job: echo tidy}, look: &file stat -c %a /etc/cron.d/tidy; cat /etc/cron.d/tidy}
  - {cron: {name: tidy, cron_file: tidy, state: absent}, look: *file}
