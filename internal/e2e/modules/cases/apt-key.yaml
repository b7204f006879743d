# Only the look, and Ansible's module, use gpg.
install: [gpg]
oracle_needs: [gpg-agent]
steps:
  - before: mkdir /root/keys; mv /etc/apt/trusted.gpg.d/* /root/keys; cp /root/keys/*bookworm-stable.asc /etc/apt/trusted.gpg.d
    apt_key: {url: "{{ web }}/key.asc"}
    look: &keys cd /etc/apt; for f in trusted.gpg trusted.gpg.d/*[cg] keyrings/*g; do [ -s $f ] && stat -c '%n %a' $f && gpg -q --show-keys --with-colons $f | grep ^fpr; done
  - {apt_key: {id: B8B80B5B623EAB6AD8775C45B7C5D7D6350947F8, url: "{{ web }}/never-asked"}, look: *keys}
  - {apt_key: {id: "0x350947F8", state: absent}, look: *keys}
  - {apt_key: {id: b7c5d7d6350947f8, url: "{{ web }}/key.gpg", keyring: /etc/apt/trusted.gpg.d/own.gpg}, look: *keys}
  - {apt_key: {file: /root/keys/debian-archive-bullseye-stable.asc, keyring: /etc/apt/trusted.gpg.d/own.gpg}, look: *keys}
  - {apt_key: {url: "{{ web }}/key.asc", state: absent}, look: *keys}
  - {apt_key: {data: "{{ lookup('url', web ~ '/key.asc', split_lines=false) }}", keyring: /etc/apt/keyrings/own.gpg}, look: *keys}
  - {apt_key: {id: F8D2585B8783D481, state: absent}, look: *keys}
  - {apt_key: {url: "{{ web }}/text"}, fails: true, look: *keys}
  - {apt_key: {id: "0123456789ABCDEF"}, fails: true, differs: {"check:*": Check mode finds the mistake too., changed: Nothing is changed.}, look: *keys}
  - before: mv /root/keys/* /etc/apt/trusted.gpg.d; rm /etc/apt/*/own.gpg*
    apt_key: {id: "0123456789ABCDEF", state: absent}
    keep: [id]
