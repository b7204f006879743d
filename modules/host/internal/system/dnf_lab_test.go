package system_test

import (
	"testing"

	"example.com/runner/internal/testing/lab"
)

const buildRPMs = `mkdir -p /srv/rpm /etc/yum.repos.d; cd /srv/rpm
for package in demo-1.0 demo-2.0 extra-1.0; do
	printf 'Name: %s\nVersion: %s\nRelease: 1\nSummary: test\nLicense: none\nBuildArch: noarch\nProvides: %s-feature\n%%description\ntest\n%%files\n' \
		"${package%-*}" "${package#*-}" "${package%-*}" >/tmp/package.spec
	rpmbuild --quiet -bb --define '_rpmdir /srv/rpm' /tmp/package.spec
done
createrepo_c --quiet .
printf '[local]\nname=local\nbaseurl=file:///srv/rpm\ngpgcheck=0\n' >/etc/yum.repos.d/local.repo
mkdir -p /etc/dnf/vars; echo 9 >/etc/dnf/vars/releasever
printf '%%_dbpath /var/lib/rpm\n' >/etc/rpm/macros
mv /usr/bin/apt-get /usr/bin/apt-get.away`

// Debian's builds of dnf and rpm, on a host whose apt is hidden, stand in for RHEL.
func TestDnf(t *testing.T) {
	lab.Full(t)
	b := newBench(t, lab.New(t, 1))
	b.host.Install(t, "dnf", "rpm", "createrepo-c")
	b.host.Run(t, "mkdir -p /etc/rpm\n"+buildRPMs)
	const installed = "rpm -qa | sort"

	b.converge("dnf: {name: demo-1.0, update_cache: true}")
	b.want(installed, "demo-1.0-1.noarch")
	b.run("package: {name: [demo, demo-feature]}").WantUnchanged()
	b.converge("yum: {name: [demo, extra], state: latest}", "+demo.noarch 2.0-1")
	b.want(installed, "demo-2.0-1.noarch\nextra-1.0-1.noarch")
	b.run("dnf: {name: '*', state: latest, update_cache: true}").WantUnchanged()

	b.run("dnf: {name: demo-1.0}").WantUnchanged()
	b.converge("dnf: {name: /srv/rpm/noarch/demo-1.0-1.noarch.rpm, allow_downgrade: true, disablerepo: '*', disable_gpg_check: true}")
	b.converge("package: {name: [extra, never-installed], state: absent}", "-extra")
	b.want(installed, "demo-1.0-1.noarch")

	b.check("dnf: {name: /tmp/later.rpm}").WantOK("deferred")
	b.run("dnf: {name: no-such-package}").WantFailed("no-such-package")
}
