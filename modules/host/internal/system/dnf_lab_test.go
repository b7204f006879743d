package system_test

import (
	"testing"

	"example.com/runner/internal/testing/lab"
)

// Debian's builds of dnf and rpm, on a host whose apt is hidden, stand in for RHEL.
func TestDnf(t *testing.T) {
	lab.Full(t)
	b := newBench(t, lab.New(t, 1))
	b.host.OfferWithDnf(t, "demo-1.0", "demo-2.0", "extra-1.0")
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
