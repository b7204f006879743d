# By module, the return values that are not compared with the recordings; see compare_test.go.
# docs/ansible.md tells users of those that differ.
command: &timed {varies: [start, end, delta]}
shell: *timed
raw: &terminal
  differs:
    stdout: Ansible runs it on a terminal, so lines end in CRLF. stdout_lines is compared.
    stderr*: Ansible adds what ssh says on leaving.
script: *terminal
wait_for: &waits {varies: [elapsed]}
wait_for_connection: *waits
reboot: *waits
get_url:
  varies: [elapsed]
  differs:
    src: Ansible's scratch file.
    "check:checksum_src": Check mode asks the server nothing about a file that is missing.
    "check:msg": The same.
uri:
  varies: [elapsed, date]
  differs: {connection: Ansible asks the server to close it.}

copy: &placed
  differs:
    "first:src": Ansible's scratch file.
template: *placed
file: {varies: [size]} # a folder's depends on the disk
stat: {varies: ["stat/?time", stat/dev, stat/inode, stat/block*, stat/version, stat/attr*, stat/mimetype, stat/charset]}
find: {varies: ["files/*/?time", files/*/dev, files/*/inode]}
tempfile: {varies: [path, size]}
fetch:
  differs:
    "check:changed": Check mode predicts it, where Ansible skips it.
    "check:skipped": The same.
unarchive:
  varies: [size]
  differs:
    "check:changed": Check mode predicts it, where Ansible skips it.
    "check:skipped": The same.
    handler: The name of Ansible's code.
    extract_results: Ansible's tar command.

user:
  differs: {stderr*: useradd's warnings are not returned.}
getent: &worded
  differs: {msg: Each tool has its own words.}
selinux: *worded
timezone: *worded
pacman: *worded
alternatives: *worded
firewalld: *worded
hostname:
  differs:
    "check:ansible_facts/ansible_fqdn": Check mode gives the new name, where Ansible gives the old.
    "check:ansible_facts/ansible_domain": The same.
ufw:
  differs: {commands: Ansible's own commands.}
iptables:
  differs: {wait: The argument is not repeated.}

apt: &apt {varies: [cache_update_time, "first:stdout_lines"]}
package: *apt
dnf:
  differs:
    "check:msg": Each tool has its own words.
    "check:results": Check mode does not ask dnf for versions.
    "second:results": It lists only what changed.
package_facts:
  differs:
    ansible_facts/packages/*/*/origin: dpkg does not know it.
    ansible_facts/packages/*/*/epoch: A package without one has null, not the text None.
