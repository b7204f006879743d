# Work for BenchmarkTargets, in the form of modules.yaml. "settled" runs it once beforehand, and "drift" then spoils something.
# "away" is the round trip in milliseconds.
- name: copy of 200 files, 50 ms away
  goal: 1.5 x script
  away: 50
  size: 200
  tasks: &tree [copy: {src: tree/, dest: "{{ dir }}/"}]
  input: tree.tar
  script: tar -x
- name: the same tree, unchanged
  goal: 1.5 x script
  away: 50
  size: 200
  settled: true
  tasks: *tree
  input: tree.tar
  script: &sums find . -type f -exec sha256sum {} +
- name: find with checksums, 200 files
  goal: 1.5 x script
  away: 50
  size: 200
  reads: true
  before: &files each 'echo $text >$name'
  tasks: [find: {paths: "{{ dir }}", get_checksum: true}]
  script: *sums
- name: 100 templates under a when
  goal: 35 round trips
  size: 100
  settled: true
  tasks: &templates [{template: {dest: "{{ dir }}/{{ item.name }}", src: row.j2}, when: item.number >= 0, loop: &rows "{{ rows }}"}]
  script: &write each 'echo $text | cmp -s - $name || { echo $text >new && mv new $name; }'
- name: 100 templates, one drifted
  goal: 35 round trips
  size: 100
  settled: true
  drift: each '[ $number != 0 ] || echo more >>$name'
  tasks: *templates
  script: *write
- name: 100 templates, first run
  goal: 35 round trips
  size: 100
  tasks: *templates
  script: *write
- name: 100 items each of four loops, unchanged
  goal: round trips flat
  size: 100
  settled: true
  before: *files
  tasks:
    - {user: {name: "{{ ['ops', 'pw', 'root'][item.number % 3] }}"}, loop: *rows}
    - authorized_key: {user: root, path: "{{ dir }}/keys", manage_dir: false, key: "ssh-ed25519 {{ (item.name ~ item.text) | b64encode }}"}
      loop: *rows
    - {package: {name: "{{ ['curl', 'iptables', 'sudo'][item.number % 3] }}"}, loop: *rows}
    - {fetch: {src: "{{ dir }}/{{ item.name }}", dest: fetched}, loop: *rows}
  script: each 'getent passwd ops; grep -c ssh keys; dpkg-query -W curl; sha1sum $name'
- name: 1,000 commands
  goal: 2 x script
  size: 1000
  reads: true
  tasks: [{command: uname -r, changed_when: false, loop: *rows}]
  script: each 'uname -r'
- name: unarchive of 31 MiB on the host
  goal: 1,024 KiB
  size: 31
  before: mkdir in out; each 'head -c 1048576 /dev/urandom >in/$name'; tar -c in | gzip -1 >big.tgz
  tasks: [unarchive: {src: "{{ dir }}/big.tgz", dest: "{{ dir }}/out", remote_src: true}]
  script: tar -xzf big.tgz -C out
