package rancher

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"example.com/runner/modules/internal/artifact"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

const k3sUnit = marker + `[Unit]
Description=k3s %[2]s
Documentation=https://docs.k3s.io
Wants=network-online.target
After=network-online.target

[Service]
Type=notify
ExecStartPre=-/sbin/modprobe br_netfilter
ExecStartPre=-/sbin/modprobe overlay
ExecStart=%[1]s %[2]s
EnvironmentFile=-/etc/default/%%N
EnvironmentFile=-/etc/sysconfig/%%N
EnvironmentFile=-/etc/systemd/system/%%N.service.env
# Pods outlive the service.
KillMode=process
Delegate=yes
TimeoutStartSec=0
Restart=always
RestartSec=5s
LimitNOFILE=1048576
LimitNPROC=infinity
LimitCORE=infinity
TasksMax=infinity

[Install]
WantedBy=multi-user.target
`

// needsRelease is false for a host that has the wanted version, however it came there.
func (n *node) needsRelease() bool {
	bringsUnit := n.product.packaged || n.InstallMethod == "script"
	return n.host.onDisk != n.version || bringsUnit && len(n.host.launch.Command) == 0
}

// planBinary plans the binary and its unit.
func (n *node) planBinary(ctx context.Context) {
	if n.needsRelease() {
		switch release, err := n.product.release(n.version, n.machine.architecture); {
		case n.draft.Failed(cmp.Or(err, checkReleaseKeeps(n.host, n.product.prefix(n.host, n.machine)))):
			return
		case n.InstallMethod == "script":
			n.runInstaller(ctx, release)
		case n.product.packaged:
			n.unpackRelease(ctx, release)
		default:
			n.draft.Take(n.Binary(ctx, n.h, release, n.binary))
		}
	}
	if n.product.packaged || n.InstallMethod == "script" || len(n.host.launch.Command) > 0 && !isOurs(n.infos[n.unitPath()].Content) {
		return
	}
	if !n.host.established() {
		n.linkTools(ctx)
	}
	n.write("unit", n.unitPath(), fmt.Sprintf(k3sUnit, n.binary, n.Role), "0644")
}

// linkTools follows the vendor's rule: no link where the host has such a command already.
func (n *node) linkTools(ctx context.Context) {
	var links []hostfs.Want
	for _, tool := range []string{"kubectl", "crictl", "ctr"} {
		if !slices.Contains(n.machine.commands, tool) {
			links = append(links, hostfs.Link{Path: path.Join(path.Dir(n.binary), tool), Target: path.Base(n.binary)})
		}
	}
	n.draft.Take(hostfs.Ensure(ctx, n.h, links...))
}

// systemd does not look for units under another prefix, and the release has /usr/local written into it.
const relocateScript = `for unit in rke2-server.service rke2-agent.service; do
	sed "s|/usr/local|$1|g" "$1/lib/systemd/system/$unit" >"/etc/systemd/system/.$unit" &&
		mv -f "/etc/systemd/system/.$unit" "/etc/systemd/system/$unit" || exit
done
sed -i "s|/usr/local|$1|g" "$1/bin/rke2-uninstall.sh"`

func (n *node) unpackRelease(ctx context.Context, release artifact.File) {
	if n.machine.rpmInstalled {
		n.draft.Refuse("set install_method: script", "%s is installed from RPMs, which a tarball must not overwrite", n.product.name())
		return
	}
	prefix := n.product.prefix(n.host, n.machine)
	n.draft.Take(n.Tarball(ctx, n.h, release, artifact.Unpack{Into: prefix}))
	n.unitChanged = true
	if prefix != "/usr/local" {
		n.draft.Do("point the units at "+prefix, runner.Command{Script: relocateScript, Args: []string{prefix}})
	}
}

// runInstaller lets the vendor's script do all but start the service. It downloads the release
// itself, unless there is an artifact source.
func (n *node) runInstaller(ctx context.Context, release artifact.File) {
	script, err := n.product.installer(ctx, n.h, n.Args, n.version)
	n.draft.Failed(err)
	run := runner.Command{Args: []string{"sh", "-s"}, Env: map[string]string{}, Stdin: bytes.NewReader(script)}
	set := func(name, text string) { run.Env["INSTALL_"+n.product.variable(name)] = text }
	set("VERSION", n.version.String())
	if n.product.packaged {
		set("TYPE", string(n.Role))
		n.prepareTarInstaller(ctx, release, set, &run)
	} else {
		set("EXEC", string(n.Role))
		set("SKIP_START", "true")
		set("BIN_DIR", path.Dir(n.binary))
		if !n.draft.Failed(checkInstallerKeeps(n.host)) && n.ArtifactSource != "" {
			set("SKIP_DOWNLOAD", "binary")
			set("SKIP_SELINUX_RPM", "true")
			n.draft.Take(n.Binary(ctx, n.h, release, n.binary))
		}
	}
	n.unitChanged = true
	n.draft.Do(fmt.Sprintf("run the vendor's installer for %s %s", n.product.name(), n.version), run)
}

// The tarball was verified on its way here; the installer insists on a checksum file beside it.
const stagedInstallerScript = `(cd "$1" && sha256sum "$2" >"$3") && sh -s
status=$?
rm -rf -- "$1"
exit "$status"`

func (n *node) prepareTarInstaller(ctx context.Context, release artifact.File, set func(name, text string), run *runner.Command) {
	// The installer would choose RPMs wherever there is yum, even over an earlier tarball.
	if !n.machine.rpmInstalled && (n.host.binary != "" || n.ArtifactSource != "") {
		set("METHOD", "tar")
		set("TAR_PREFIX", n.product.prefix(n.host, n.machine))
	}
	if n.ArtifactSource == "" || n.machine.rpmInstalled {
		return
	}
	stage, name := n.dataDir+"/runner-stage", path.Base(release.URL)
	set("ARTIFACT_PATH", stage)
	run.Script, run.Args = stagedInstallerScript, []string{stage, name, release.Checksums}
	n.draft.Take(n.Install(ctx, n.h, release, stage+"/"+name, "0600"))
}
