# The lab's kernel has SELinux off, so only the settings for the next boot are compared.
oracle_needs: [python3-selinux]
steps:
  - before: mkdir -p /etc/selinux/targeted/policy; printf '# mode\nSELINUX=enforcing\nSELINUXTYPE=targeted\n' >/etc/selinux/config
    ansible.posix.selinux: {state: disabled}
    look: cat /etc/selinux/config
  - {ansible.posix.selinux: {state: permissive, policy: targeted}, look: cat /etc/selinux/config}
  - ansible.posix.selinux: {state: disabled, policy: unknown}
    fails: true
    differs: {"check:*": Check mode refuses it too.}
    look: cat /etc/selinux/config
