# Debian's builds of dnf and rpm, on a host whose apt is hidden for the while, stand in for RHEL.
python: true
long: true
install: [dnf, rpm, createrepo-c]
steps:
  - before: |
      mkdir -p /srv/rpm /etc/yum.repos.d /etc/dnf/vars /etc/rpm; cd /srv/rpm
      printf 'Name: demo\nVersion: 1.0\nRelease: 1\nSummary: test\nLicense: none\nBuildArch: noarch\n%%description\ntest\n%%files\n' >/tmp/demo.spec
      rpmbuild --quiet -bb --define '_rpmdir /srv/rpm' /tmp/demo.spec
      createrepo_c --quiet .
      printf '[local]\nname=local\nbaseurl=file:///srv/rpm\ngpgcheck=0\n' >/etc/yum.repos.d/local.repo
      echo 9 >/etc/dnf/vars/releasever
      echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros
      mv /usr/bin/apt-get /usr/bin/apt-get.away
    dnf: {name: demo, use_backend: dnf4}
    look: rpm -qa
  - {package_facts: {manager: rpm}, keep: [ansible_facts/packages/demo]}
  - {dnf: {name: demo, state: absent, use_backend: dnf4}, look: rpm -qa}
  - before: mv /usr/bin/apt-get.away /usr/bin/apt-get
    ping: {}
