# A package whose installation writes down what policy-rc.d answered.
steps:
  - before: |
      mkdir -p /tmp/asks/DEBIAN; cd /tmp/asks/DEBIAN
      printf '#!/bin/sh\n/usr/sbin/policy-rc.d asks start; echo $? >/run/answer\n' >postinst; chmod +x postinst
      for version in 1 2; do
        printf 'Package: asks\nVersion: %s\nArchitecture: all\nMaintainer: test\nDescription: test\n' $version >control
        dpkg-deb -b /tmp/asks /tmp/asks$version.deb
      done
    apt: {deb: /tmp/asks2.deb, policy_rc_d: 101}
    keep: &none [nothing]
    look: &policy cat /run/answer; dpkg-query -W asks; grep -H exit /usr/sbin/policy-rc.d*
  - before: printf '#!/bin/sh\nexit 7\n' >/usr/sbin/policy-rc.d; chmod +x /usr/sbin/policy-rc.d
    package: {deb: /tmp/asks1.deb, force: true, policy_rc_d: 0}
    keep: *none
    look: *policy
  - {before: rm /usr/sbin/policy-rc.d, package: {name: asks, state: absent, purge: true}, keep: *none, look: *policy}
  - {package: {name: bash, enablerepo: epel}, fails: true}
  - {before: apt-get update -qq, package: {update_cache: true, cache_valid_time: 3600}, keep: [cache_updated]}
  - {systemd: {name: ssh}, keep: &unit [name, status/ActiveState]}
  - {service: {daemon_reload: true}, keep: *none}
  - {service: {name: ssh, state: started, masked: false, sleep: 1, pattern: sshd}, keep: *unit}
