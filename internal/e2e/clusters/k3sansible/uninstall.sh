# Follows the stand-in installer, whose own uninstall script only refuses. This one stands in for the vendor's.
for name in k3s k3s-agent; do
	[ -f /etc/systemd/system/$name.service ] || continue
	cat >/usr/local/bin/$name-uninstall.sh <<-END
		#!/bin/sh
		systemctl kill --signal=KILL $name
		systemctl disable --now $name
		cd /usr/local/bin
		rm -rf /etc/systemd/system/$name.service* /etc/rancher/k3s /run/k3s /var/lib/rancher/k3s \\
			k3s kubectl crictl ctr k3s-killall.sh $name-uninstall.sh
		systemctl daemon-reload
	END
done
