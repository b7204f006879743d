package lab

import "testing"

const offerScript = `mkdir -p /srv/offered; cd /srv/offered
for package; do
	name=${package%=*} version=${package#*=}
	mkdir -p -m 755 "/tmp/$package/DEBIAN"
	printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: test\nDescription: test\n' "$name" "$version" >"/tmp/$package/DEBIAN/control"
	case $name in asks-*) printf '#!/bin/sh\n[ -z "$2" ] || touch /run/reboot-required\n' | install /dev/stdin "/tmp/$package/DEBIAN/postinst" ;; esac
	dpkg-deb -Znone -b "/tmp/$package" "${name}_$version.deb" >/dev/null
done
for file in *.deb; do
	[ -f "$file" ] || continue
	dpkg-deb -f "$file"
	printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$file" "$(stat -c %s "$file")" "$(sha256sum <"$file" | cut -c-64)"
done >Packages
rm -f /etc/apt/sources.list.d/*
echo 'deb [trusted=yes] copy:/srv/offered ./' >/etc/apt/sources.list`

// Offer adds packages, as NAME=VERSION, to a folder on the host, and makes that apt's only source.
// A package whose name starts with "asks-" asks for a reboot when it is upgraded.
func (h *Host) Offer(t testing.TB, packages ...string) {
	t.Helper()
	h.Run(t, offerScript, packages...)
}

const buildRPMs = `mkdir -p /etc/rpm /srv/rpm /etc/yum.repos.d; cd /srv/rpm
for package; do
	printf 'Name: %s\nVersion: %s\nRelease: 1\nSummary: test\nLicense: none\nBuildArch: noarch\nProvides: %s-feature\n%%description\ntest\n%%files\n' \
		"${package%-*}" "${package##*-}" "${package%-*}" >/tmp/package.spec
	case $package in needs-*) name=${package#needs-}; sed -i "1a Requires: ${name%-*} = ${name##*-}" /tmp/package.spec ;; esac
	rpmbuild --quiet -bb --define '_rpmdir /srv/rpm' /tmp/package.spec
done
createrepo_c --quiet .
printf '[local]\nname=local\nbaseurl=file:///srv/rpm\ngpgcheck=0\n' >/etc/yum.repos.d/local.repo
mkdir -p /etc/dnf/vars; echo 9 >/etc/dnf/vars/releasever
printf '%%_dbpath /var/lib/rpm\n' >/etc/rpm/macros
[ ! -e /usr/bin/apt-get ] || mv /usr/bin/apt-get /usr/bin/apt-get.away`

// OfferWithDnf is Offer for packages named NAME-VERSION. It installs dnf, and hides apt.
// One named needs-NAME requires NAME at its own version.
func (h *Host) OfferWithDnf(t testing.TB, packages ...string) {
	t.Helper()
	if h.Run(t, "command -v dnf || true") == "" {
		h.Install(t, "dnf", "rpm", "createrepo-c")
	}
	h.Run(t, buildRPMs, packages...)
}
