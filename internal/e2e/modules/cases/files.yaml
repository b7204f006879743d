steps:
  - before: mkdir /srv/f
    file: {path: /srv/f/a/b, state: directory, mode: "0750", owner: ops}
    look: "stat -c '%n %U %a' /srv/f/a /srv/f/a/b"
  - {copy: {dest: /srv/f/one.txt, content: "a=1\n", mode: "0640"}, look: &one "stat -c '%a' /srv/f/one.txt; cat /srv/f/one.txt"}
  - {copy: {dest: /srv/f/a/two.log, src: /srv/f/one.txt, remote_src: true}, look: cat /srv/f/a/two.log}
  - {template: {dest: /srv/f/greeting, src: greeting.j2, group: ops}, look: cat /srv/f/greeting}
  - {file: {dest: /srv/f/link, src: one.txt, state: link}, look: readlink /srv/f/link}
  - {lineinfile: {path: /srv/f/one.txt, regexp: ^a=, line: a=2}, look: *one}
  - {blockinfile: {path: /srv/f/one.txt, block: b=3}, look: *one}
  - {replace: {path: /srv/f/one.txt, regexp: '=(\d)', replace: ': \1'}, look: *one}
  - stat: {path: /srv/f/one.txt}
  - slurp: {src: /srv/f/one.txt}
  - fetch: {src: /srv/f/one.txt, dest: "{{ playbook_dir }}/fetched", flat: true}
  - before: tar -C /srv/f -czf /srv/f.tar.gz a; mkdir /srv/unpacked
    unarchive: {src: /srv/f.tar.gz, dest: /srv/unpacked, remote_src: true}
    look: find /srv/unpacked | sort
  - before: touch -d '10 days ago' /srv/f/.hidden /srv/f/a/b/old.log
    find: {paths: /srv/f, patterns: "*.txt", get_checksum: true}
  - {find: {paths: [/srv/f, /srv/none], file_type: any, hidden: true}, keep: &found [matched, examined, files/*/path, files/length]}
  - {find: {paths: /srv/f, recurse: true, patterns: '.*\.log', use_regex: true, age: -1d}, keep: *found}
  - find: {paths: /srv/f, recurse: true, depth: 2, size: 1, excludes: "one*", contains: "a="}
    keep: *found
    differs: {examined: Ansible also counts the level below depth.}
  - {find: {paths: /srv/f, recurse: true, file_type: directory}, keep: *found}
  - {tempfile: {state: directory, path: /srv/f, prefix: x., suffix: .d}, look: "stat -c '%F %a' /srv/f/x.*.d"}
  - {tempfile: {suffix: .conf}, look: "stat -c '%F %a' /tmp/ansible.*.conf"}
  - {community.general.ini_file: {dest: /srv/f/new/x.ini, section: main, option: a, value: 1, mode: "0600"}, look: &ini cat /srv/f/new/x.ini}
  - before: printf 'top=1\n\n[main]\n# a = 0\nb=2\nb = 3\n\n; about other\n[other]\na = 9\nflag\n' >/srv/f/new/x.ini
    community.general.ini_file: {path: /srv/f/new/x.ini, section: main, option: a, value: 1}
    look: *ini
  - {community.general.ini_file: {path: /srv/f/new/x.ini, section: main, option: b, value: 2}, look: *ini}
  - {community.general.ini_file: {path: /srv/f/new/x.ini, section: main, option: c, values: [x, z], no_extra_spaces: true}, look: *ini}
  - {community.general.ini_file: {path: /srv/f/new/x.ini, section: main, option: c, value: w, exclusive: false}, look: *ini}
  - {community.general.ini_file: {path: /srv/f/new/x.ini, option: top2, value: 2}, look: *ini}
  - {community.general.ini_file: {path: /srv/f/new/x.ini, section: third, option: bare, allow_no_value: true}, look: *ini}
  - {community.general.ini_file: {path: /srv/f/new/x.ini, section: main, option: c, state: absent}, look: *ini}
  - {community.general.ini_file: {path: /srv/f/new/x.ini, section: other, state: absent}, look: *ini}
  - {file: {path: /srv/f, state: absent}, look: ls -d /srv/f}
