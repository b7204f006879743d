# Work for BenchmarkModules, as root on one lab host. Playbooks have the generated records as "rows".
# A script runs in /var/tmp/bench, which starts empty, and its "each" runs a command with $name, $text and
# $number set for every record. "script" does what the tasks do and may be repeated; "before" sets the stage.
# One that only reads is timed once; any other on its first run and again. "web" is a server that answers any path.
# Those that need packages come last, so that these do not weigh on the others.
- name: command
  reads: true
  size: 30
  tasks: [{command: "uname -r", changed_when: false, loop: &rows "{{ rows }}"}]
  script: each 'uname -r'
- name: shell
  reads: true
  size: 30
  tasks: [{shell: "echo {{ item.text }} | wc -c", changed_when: false, loop: *rows}]
  script: each 'sh -c "echo $text | wc -c"'
- name: raw
  reads: true
  size: 10
  tasks: [{raw: "uname -r", changed_when: false, loop: *rows}]
  script: each 'uname -r'
- name: script
  reads: true
  size: 10
  tasks: [{script: "hello.sh {{ item.name }}", changed_when: false, loop: *rows}]
  script: echo 'echo "$1"' >hello.sh; each 'sh hello.sh $name'
- name: async and async_status
  reads: true
  size: 3
  tasks:
    - {command: uname -r, async: 60, poll: 0, register: jobs, changed_when: false, loop: *rows}
    - {async_status: {jid: "{{ item.ansible_job_id }}"}, register: job, until: job.finished, retries: 600, delay: 0.05, changed_when: false, loop: "{{ jobs.results }}"}
  script: each 'timeout 60 uname -r >$name &'; wait; each 'cat $name'
- name: ping
  reads: true
  size: 30
  tasks: [{ping: , loop: *rows}]
  script: each /bin/true
- name: wait_for_connection
  reads: true
  size: 3
  tasks: [{wait_for_connection: , loop: *rows}]
  script: each /bin/true
- name: setup
  reads: true
  size: 1
  tasks: [{setup: , loop: *rows}]
  script: each 'uname -a; id; date; cat /etc/os-release /proc/meminfo /proc/cpuinfo /proc/mounts /etc/ssh/*.pub; df; ip address; ip route; ls /sys/block'
- name: stat
  reads: true
  size: 30
  before: &files each 'echo $text >$name'
  tasks: [{stat: {path: "{{ dir }}/{{ item.name }}"}, loop: *rows}]
  script: each 'stat $name; sha1sum $name'
- name: slurp
  reads: true
  size: 30
  before: *files
  tasks: [{slurp: {src: "{{ dir }}/{{ item.name }}"}, loop: *rows}]
  script: each 'base64 $name'
- name: find, with checksums
  reads: true
  size: 200
  before: *files
  tasks: [find: {paths: "{{ dir }}", get_checksum: true}]
  script: find . -type f -ls -exec sha1sum {} +
- name: wait_for
  reads: true
  size: 10
  before: *files
  tasks: [{wait_for: {path: "{{ dir }}/{{ item.name }}", search_regex: "{{ item.text }}"}, loop: *rows}]
  script: each 'grep -q $text $name'
- name: getent
  reads: true
  size: 10
  tasks: [{getent: {database: passwd, key: root}, loop: *rows}]
  script: each 'getent passwd root'
- name: package_facts and service_facts
  reads: true
  size: 1
  tasks: [{package_facts: , loop: *rows}, {service_facts: , loop: *rows}]
  script: each 'dpkg-query -W; systemctl list-units --all --type=service; systemctl list-unit-files --type=service'
- name: package
  reads: true
  size: 10
  tasks: [{package: {name: "{{ ['curl', 'iptables', 'sudo'][item.number % 3] }}"}, loop: *rows}]
  script: each 'dpkg-query -W curl'
- name: apt
  size: 10
  before: dpkg --purge hello; apt-get update
  tasks: [{apt: {name: "{{ 'hello' if item.number == 0 else 'curl' }}"}, loop: *rows}]
  script: each 'dpkg-query -W curl'; dpkg -s hello || apt-get install -y hello
- name: dpkg_selections
  reads: true
  size: 10
  tasks: [{dpkg_selections: {name: curl, selection: install}, loop: *rows}]
  script: each 'dpkg --get-selections curl'
- name: systemd
  reads: true
  size: 10
  tasks: [{systemd: {name: ssh, state: started, enabled: true}, loop: *rows}]
  script: each 'systemctl is-active ssh; systemctl is-enabled ssh'
- name: service
  reads: true
  size: 10
  tasks: [{service: {name: ssh, state: started}, loop: *rows}]
  script: each 'systemctl is-active ssh'
- name: hostname, timezone and modprobe
  reads: true
  size: 3
  before: hostnamectl set-hostname node1; timedatectl set-timezone Etc/UTC
  tasks: [{hostname: {name: node1}, loop: *rows}, {timezone: {name: Etc/UTC}, loop: *rows}, {modprobe: {name: overlay}, loop: *rows}]
  script: each 'hostnamectl --static; timedatectl show; modprobe overlay'
- name: selinux
  reads: true
  size: 10
  before: echo SELINUX=disabled >conf
  tasks: [{selinux: {configfile: "{{ dir }}/conf", state: disabled}, loop: *rows}]
  script: each 'grep -q SELINUX=disabled conf'
- name: tempfile
  reads: true
  size: 10
  tasks: [{tempfile: {path: "{{ dir }}"}, changed_when: false, loop: *rows}]
  script: each 'mktemp -p .'
- name: uri
  reads: true
  size: 10
  tasks: [{uri: {url: "{{ web }}/{{ item.name }}"}, loop: *rows}]
  script: each 'curl -sf $web/$name'
- name: get_url
  size: 5
  tasks: [{get_url: {url: "{{ web }}/{{ item.name }}", dest: "{{ dir }}/{{ item.name }}"}, loop: *rows}]
  script: each 'curl -sf -z $name -o $name $web/$name'
- name: assemble
  size: 30
  before: mkdir parts; each 'echo $text >parts/$name'
  tasks: [assemble: {src: "{{ dir }}/parts", dest: "{{ dir }}/conf"}]
  script: cat parts/* | cmp -s - conf || cat parts/* >conf
- name: file
  size: 30
  tasks: [{file: {path: "{{ dir }}/{{ item.name }}", state: directory, mode: "0750"}, loop: *rows}]
  script: each 'install -d -m 750 $name'
- name: copy, of texts
  size: 30
  tasks: [{copy: {dest: "{{ dir }}/{{ item.name }}", content: "{{ item.text }}"}, loop: *rows}]
  script: &write each 'echo $text | cmp -s - $name || { echo $text >new && mv new $name; }'
- name: template
  size: 30
  tasks: [{template: {dest: "{{ dir }}/{{ item.name }}", src: row.j2}, loop: *rows}]
  script: *write
- name: copy, of a tree
  size: 100
  tasks: [copy: {src: tree/, dest: "{{ dir }}/"}]
  input: tree.tar
  script: tar -x
- name: unarchive
  size: 100
  tasks: [unarchive: {src: tree.tar, dest: "{{ dir }}"}]
  input: tree.tar
  script: tar -x
- name: fetch
  size: 10
  before: *files
  tasks: [{fetch: {src: "{{ dir }}/{{ item.name }}", dest: fetched}, loop: *rows}]
  script: each 'cat $name'
- name: lineinfile
  size: 30
  tasks: [{lineinfile: {path: "{{ dir }}/conf", create: true, line: "{{ item.name }}={{ item.text }}"}, loop: *rows}]
  script: each 'grep -qsx $name=$text conf || echo $name=$text >>conf'
- name: blockinfile
  size: 10
  tasks: [{blockinfile: {path: "{{ dir }}/conf", create: true, marker: "# {mark} {{ item.name }}", block: "{{ item.text }}"}, loop: *rows}]
  script: each 'grep -qsx "# BEGIN $name" conf || printf "# BEGIN $name\n$text\n# END $name\n" >>conf'
- name: replace
  size: 10
  before: each 'echo $name=old >>conf'
  tasks: [{replace: {path: "{{ dir }}/conf", regexp: "^{{ item.name }}=old", replace: "{{ item.name }}=new"}, loop: *rows}]
  script: each 'sed -i s/^$name=old/$name=new/ conf'
- name: ini_file
  size: 10
  tasks: [{ini_file: {path: "{{ dir }}/conf", section: s, option: "{{ item.name }}", value: "{{ item.text }}"}, loop: *rows}]
  script: each 'grep -qsx "$name = $text" conf || echo "$name = $text" >>conf'
- name: group
  size: 5
  before: sed -i /^bench_/d /etc/group /etc/gshadow
  tasks: [{group: {name: "bench_{{ item.name }}"}, loop: *rows}]
  script: each 'getent group bench_$name || groupadd bench_$name'
- name: user
  size: 5
  before: sed -i /^bench_/d /etc/passwd /etc/shadow /etc/group /etc/gshadow /etc/subuid /etc/subgid
  tasks: [{user: {name: "bench_{{ item.name }}", create_home: false}, loop: *rows}]
  script: each 'getent passwd bench_$name || useradd -M bench_$name'
- name: authorized_key
  size: 10
  tasks:
    - authorized_key: {user: root, path: "{{ dir }}/keys", manage_dir: false, key: "ssh-ed25519 {{ (item.name ~ item.text) | b64encode }}"}
      loop: *rows
  script: each 'grep -qs $text keys || echo ssh-ed25519 $text >>keys'
- name: cron
  size: 10
  before: rm -f /etc/cron.d/bench; mkdir -p /etc/cron.d
  tasks: [{cron: {name: "{{ item.name }}", cron_file: bench, user: root, special_time: yearly, job: "true {{ item.text }}"}, loop: *rows}]
  script: each 'grep -qs $text /etc/cron.d/bench || echo @yearly root true $text >>/etc/cron.d/bench'
- name: sysctl
  size: 10
  tasks: [{sysctl: {name: "bench.{{ item.name }}", value: "1", sysctl_file: "{{ dir }}/conf", reload: false}, loop: *rows}]
  script: each 'grep -qsx bench.$name=1 conf || echo bench.$name=1 >>conf'
- name: mount
  size: 10
  before: touch fstab
  tasks: [{mount: {path: "{{ dir }}/{{ item.name }}", src: tmpfs, fstype: tmpfs, fstab: "{{ dir }}/fstab", state: present}, loop: *rows}]
  script: each 'grep -q " $PWD/$name " fstab || echo tmpfs $PWD/$name tmpfs defaults 0 0 >>fstab'
- name: iptables
  size: 10
  before: iptables -F BENCH || iptables -N BENCH
  tasks: [{iptables: {chain: BENCH, protocol: tcp, destination_port: "{{ 1000 + item.number }}", jump: ACCEPT}, loop: *rows}]
  script: each 'rule="BENCH -p tcp --dport $((1000 + number)) -j ACCEPT"; iptables -C $rule || iptables -A $rule'
- name: alternatives
  size: 3
  before: for name in $(update-alternatives --get-selections | grep -o '^bench_[^ ]*'); do update-alternatives --remove-all $name; done
  tasks: [{alternatives: {name: "bench_{{ item.name }}", link: "{{ dir }}/{{ item.name }}", path: /bin/true}, loop: *rows}]
  script: each 'update-alternatives --install $PWD/$name bench_$name /bin/true 50; update-alternatives --set bench_$name /bin/true'
- name: known_hosts
  size: 10
  tasks: [{known_hosts: {path: "{{ dir }}/conf", name: "{{ item.name }}", key: "{{ item.name }} ssh-ed25519 {{ item.text | b64encode }}"}, loop: *rows}]
  script: each 'grep -qs "^$name " conf || echo $name ssh-ed25519 $text >>conf'
- name: yum_repository
  size: 5
  tasks: [{yum_repository: {reposdir: "{{ dir }}", name: "{{ item.name }}", description: x, baseurl: "http://{{ item.text }}/"}, loop: *rows}]
  script: *write
- name: apt_repository
  size: 5
  before: &lists rm -f /etc/apt/sources.list.d/bench*
  tasks: [{apt_repository: {repo: "deb http://{{ item.text }}/ a b", filename: bench, update_cache: false}, loop: *rows}]
  script: each 'grep -rqs $text /etc/apt/sources.list* || echo "# $text" >>/etc/apt/sources.list.d/bench.list'
- name: deb822_repository
  size: 5
  before: *lists
  tasks: [{deb822_repository: {name: "bench-{{ item.number }}", uris: "http://{{ item.text }}/", suites: a, components: b}, loop: *rows}]
  script: *write
- name: apt_key
  reads: true
  size: 3
  before: *lists
  tasks: [{apt_key: {id: "{{ (item.text | hash('sha1'))[:16] }}", state: absent}, loop: *rows}]
  script: each 'cat /etc/apt/trusted.gpg.d/* | grep -c $text || true'
- name: git
  needs: [git]
  size: 1
  before: git init -q origin; git -C origin -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m first
  tasks: [{git: {repo: "{{ dir }}/origin", dest: "{{ dir }}/{{ item.name }}"}, loop: *rows}]
  script: each 'if [ -d $name ]; then git -C $name pull -q; else git clone -q origin $name; fi'
- name: ufw
  needs: [ufw]
  size: 1
  before: ufw --force reset; rm -f /etc/ufw/*.rules.*
  tasks: [{ufw: {rule: allow, port: "{{ 1000 + item.number }}", proto: tcp}, loop: *rows}]
  script: each 'ufw allow $((1000 + number))/tcp'
- name: pacman
  needs: [pacman-package-manager]
  reads: true
  size: 5
  tasks: [{pacman: {name: "{{ item.name }}", state: absent}, loop: *rows}]
  script: each 'pacman -Q $name || true'
- name: firewalld
  needs: [firewalld]
  reads: true
  size: 1
  before: systemctl stop firewalld
  tasks: [{firewalld: {port: "{{ 1000 + item.number }}/tcp", state: disabled, permanent: true, offline: true}, loop: *rows}]
  script: each 'firewall-offline-cmd --query-port $((1000 + number))/tcp || true'
# Last of all, since it hides apt.
- name: dnf and rpm_key
  needs: [dnf, rpm]
  reads: true
  size: 3
  before: rpm --initdb; [ ! -e /usr/bin/apt-get ] || mv /usr/bin/apt-get /usr/bin/apt-get.away
  tasks: [{dnf: {name: "{{ item.name }}", state: absent}, loop: *rows}, {rpm_key: {key: "{{ (item.text | hash('sha1'))[:16] }}", state: absent}, loop: *rows}]
  script: each 'rpm -q $name || rpm -q gpg-pubkey || true'
