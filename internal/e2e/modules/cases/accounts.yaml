steps:
  - {group: {name: crew, gid: 2500}, look: getent group crew}
  - {group: {name: crew, gid: 2501}, look: getent group crew}
  - {group: {name: daemons, system: true}, look: "getent group daemons | cut -c1-11"}
  - {group: {name: daemons, state: absent}, look: getent group daemons}
  - user: {name: etcd, uid: 2600, comment: etcd user, shell: /bin/nologin, group: crew, create_home: false}
    look: getent passwd etcd; ls -d /home/etcd
  - user: {name: alice, uid: 2601, groups: [crew, users], password: $6$salt$hash, shell: /bin/bash}
    look: id alice; getent shadow alice | cut -d':' -f2; ls -A /home/alice
  - {user: {name: alice, groups: sudo, append: true, comment: Alice}, look: id alice; getent passwd alice}
  - user: {name: alice, groups: "", home: /srv/alice, move_home: true, password_lock: true, expires: 1900000000}
    look: id alice; getent shadow alice | cut -d':' -f2,8; ls -d /srv/alice /home/alice
  - {user: {name: etcd}, look: "stat -c '%U:%G %a' /home/etcd; ls -A /home/etcd"}
  - {user: {name: bob, group: no-such-group}, look: id bob, fails: true}
  - ansible.posix.authorized_key: {user: alice, key: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIB6xKpIEcd1Yy0kZtGrPZ2vYkSTzXjUQnKUsKZZgTs1a one"}
    look: &keys "cd ~alice; stat -c '%U:%G %a' .ssh .ssh/authorized_keys; cat .ssh/authorized_keys"
  - before: "echo '# mine' >>~alice/.ssh/authorized_keys"
    ansible.posix.authorized_key:
      user: alice
      key: |
        ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIB6xKpIEcd1Yy0kZtGrPZ2vYkSTzXjUQnKUsKZZgTs1a one
        ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIB6xKpIEcd1Yy0kZtGrPZ2vYkSTzXjUQnKUsKZZgTs2b two words
      key_options: no-pty,command="echo a, b"
      comment: ours
    look: *keys
  - ansible.posix.authorized_key: {user: alice, state: absent, key: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIB6xKpIEcd1Yy0kZtGrPZ2vYkSTzXjUQnKUsKZZgTs1a"}
    look: *keys
  - ansible.posix.authorized_key: {user: alice, exclusive: true, key: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIB6xKpIEcd1Yy0kZtGrPZ2vYkSTzXjUQnKUsKZZgTs3c"}
    look: *keys
  - getent: {database: passwd, key: alice}
  - getent: {database: services, key: ssh}
  - getent: {database: passwd, key: nobody-at-all, fail_key: false}
  - {getent: {database: group, key: nobody-at-all}, fails: true}
  - {user: {name: alice, state: absent, remove: true}, look: id alice; ls -d /srv/alice}
