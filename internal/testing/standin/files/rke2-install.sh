#!/bin/sh
# Stands in for the vendor's RKE2 installer, as its documentation describes the tar method. It
# downloads nothing, and neither enables nor starts a service.
set -eu
die() { echo "[ERROR] $*" >&2; exit 1; }
[ "$(id -u)" = 0 ] || die "You need to be root to perform this install"
[ -n "${INSTALL_RKE2_ARTIFACT_PATH:-}" ] || die "Download failed"
prefix=${INSTALL_RKE2_TAR_PREFIX:-/usr/local}
case $(uname -m) in x86_64) arch=amd64 ;; *) arch=arm64 ;; esac
tarball=rke2.linux-$arch.tar.gz
cd "$INSTALL_RKE2_ARTIFACT_PATH"
grep " $tarball\$" sha256sum-$arch.txt | sha256sum -c || die "download sha256 does not match"
mkdir -p "$prefix"
tar -xzf $tarball -C "$prefix"
if [ "$prefix" != /usr/local ]; then
	sed -i "s|/usr/local|$prefix|g" "$prefix"/lib/systemd/system/rke2-*.service
	mv "$prefix"/lib/systemd/system/rke2-*.service /etc/systemd/system/
fi
systemctl daemon-reload
