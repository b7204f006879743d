# shellcheck shell=sh
# Builds packages with NVIDIA's names and a few scripts in them. The arguments are names to leave out.
except=" $* " repository=/srv/nvidia-packages
rm -rf $repository
mkdir -p $repository
cd $repository

program() { # PATH SCRIPT
	mkdir -p "root${1%/*}"
	printf '#!/bin/sh\n%s\n' "$2" >"root$1"
	chmod 755 "root$1"
}

package() { # NAME VERSION
	mkdir -p root/DEBIAN
	printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: tests\nDescription: stand-in\n' "$1" "$2" >root/DEBIAN/control
	case $except in *" $1 "*) ;; *)
		file=$1_$2.deb
		dpkg-deb -Znone -b root "$file" >/dev/null
		cat root/DEBIAN/control >>Packages
		printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$file" "$(stat -c %s "$file")" "$(sha256sum "$file" | cut -d' ' -f1)" >>Packages
		;;
	esac
	rm -r root
}

for name in "linux-headers-$(uname -r)" nvidia-driver-pinning-580 nvlsm infiniband-diags libibumad3; do package "$name" 1; done

program /usr/bin/nvidia-container-runtime 'exit 1'
package nvidia-container-toolkit 1.18.0-1

program /usr/bin/nvidia-smi '[ -e /run/loaded-nvidia ] && echo 580.95.05'
program /usr/local/sbin/modinfo 'if [ "$2" = version ]; then echo 580.95.05; else echo Dual MIT/GPL; fi'
package nvidia-open 580.95.05-1

# The newer one is what apt would choose by itself.
for version in 580.95.05-1 580.105.08-1; do
	mkdir -p root/lib/systemd/system
	printf '[Service]\nExecStartPre=nvidia-smi\nExecStart=sleep infinity\n[Install]\nWantedBy=multi-user.target\n' >root/lib/systemd/system/nvidia-fabricmanager.service
	package nvidia-fabricmanager $version
done

# A lab host cannot load modules.
program /usr/local/sbin/modprobe 'for name; do :; done
case $name in nvidia | ib_umad) ;; *) exec /sbin/modprobe "$@" ;; esac
if [ "$1" != -n ]; then touch "/run/loaded-$name"; elif [ ! -e "/run/loaded-$name" ]; then echo "insmod $name"; fi'
mkdir -p /usr/local/sbin
mv root/usr/local/sbin/modprobe /usr/local/sbin/
rm -r root

echo "deb [trusted=yes] file:$repository ./" >/etc/apt/sources.list.d/simulated.list
apt-get update -qq
