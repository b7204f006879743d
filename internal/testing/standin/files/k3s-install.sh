#!/bin/sh
# Stands in for the vendor's k3s installer, as its documentation describes it. It downloads nothing.
set -eu
die() { echo "[ERROR] $*" >&2; exit 1; }
bin=${INSTALL_K3S_BIN_DIR:-/usr/local/bin}
eval "set -- ${INSTALL_K3S_EXEC:-} \"\$@\""
case ${1:-} in
server | agent) ;;
*) if [ -n "${K3S_URL:-}" ]; then set -- agent "$@"; else set -- server "$@"; fi ;;
esac
name=k3s
[ "$1" = server ] || name=k3s-agent
unit=/etc/systemd/system/$name.service

case ${INSTALL_K3S_SKIP_DOWNLOAD:-} in
true | binary) [ -x "$bin/k3s" ] || die "Executable k3s binary not found at $bin/k3s" ;;
*) die "Download failed" ;;
esac
for tool in kubectl crictl ctr; do
	command -v $tool >/dev/null || ln -sf k3s "$bin/$tool"
done
for script in k3s-killall.sh $name-uninstall.sh; do
	printf '#!/bin/sh\necho "the stand-in cannot remove itself" >&2\nexit 1\n' >"$bin/$script"
	chmod 755 "$bin/$script"
done

systemctl disable $name 2>/dev/null || true
rm -f $unit $unit.env
(umask 077 && env | sed -nE "s/^((K3S|CONTAINERD)_[A-Z_]+|(NO|HTTPS?)_PROXY)=(.*)/\1='\4'/p" >$unit.env)
command=$1
shift
{
	cat <<-END
		[Unit]
		Description=Lightweight Kubernetes (stand-in)
		[Install]
		WantedBy=multi-user.target
		[Service]
		Type=notify
		EnvironmentFile=-/etc/default/%N
		EnvironmentFile=-/etc/sysconfig/%N
		EnvironmentFile=-$unit.env
		KillMode=process
		Delegate=yes
		TimeoutStartSec=0
		Restart=always
		RestartSec=5s
	END
	printf 'ExecStart=%s \\\n    %s \\\n' "$bin/k3s" "$command"
	for argument; do printf "\t'%s' \\\\\n" "$argument"; done
	echo
} >$unit

[ "${INSTALL_K3S_SKIP_ENABLE:-}" != true ] || exit 0
systemctl enable $unit
systemctl daemon-reload
[ "${INSTALL_K3S_SKIP_START:-}" = true ] || systemctl restart $name
