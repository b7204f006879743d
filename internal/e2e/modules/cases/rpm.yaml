# Debian's build of rpm stands in for RHEL's.
install: [rpm]
oracle_needs: [gpg]
steps:
  - before: mkdir -p /etc/yum.repos.d
    yum_repository: {name: kubernetes, description: Kubernetes, enabled: true, gpgcheck: true, repo_gpgcheck: false, baseurl: "https://pkgs.example.com/rpm/", gpgkey: [https://a.example.com/key, https://b.example.com/key]}
    look: &repos cd /etc/yum.repos.d; stat -c '%n %a' *; cat *
  - {yum_repository: {name: extra, file: kubernetes, description: Extra, mirrorlist: "https://m.example.com/?a=$basearch", exclude: [a, b*], priority: 5}, look: *repos}
  - {yum_repository: {name: kubernetes, description: Other, baseurl: "https://pkgs.example.com/rpm/"}, look: *repos}
  - {yum_repository: {name: kubernetes, state: absent}, look: *repos}
  - {yum_repository: {name: extra, file: kubernetes, state: absent}, look: *repos}
  - {rpm_key: {key: "{{ web }}/key.asc", fingerprint: 0000 0B5B 623E AB6A D877 5C45 B7C5 D7D6 3509 47F8}, fails: true, look: &keys rpm -q gpg-pubkey}
  - {rpm_key: {key: "{{ web }}/key.asc"}, look: *keys}
  - {rpm_key: {key: /etc/apt/trusted.gpg.d/debian-archive-bookworm-automatic.asc, fingerprint: B8B8 0B5B 623E AB6A D877 5C45 B7C5 D7D6 3509 47F8}, look: *keys}
  - {rpm_key: {key: 350947F8, state: absent}, look: *keys}
