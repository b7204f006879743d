package rancher

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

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
func (n *node) planBinary(ctx context.Context) error {
	if n.needsRelease() {
		release, err := n.product.release(n.version, n.machine.architecture)
		if err != nil {
			return err
		}
		if err := checkReleaseKeeps(n.host, n.product.prefix(n.host, n.machine)); err != nil {
			return err
		}
		place := n.placeBinary
		if n.InstallMethod == "script" {
			place = n.runInstaller
		} else if n.product.packaged {
			place = n.unpackRelease
		}
		if err := place(ctx, release); err != nil {
			return err
		}
	}
	unit := n.infos[n.unitPath()]
	if n.product.packaged || n.InstallMethod == "script" || len(n.host.launch.Command) > 0 && !isOurs(unit.Content) {
		return nil
	}
	if !n.host.established() {
		if err := n.linkTools(ctx); err != nil {
			return err
		}
	}
	return n.write("unit", publicFile(n.unitPath(), fmt.Sprintf(k3sUnit, n.binary, n.Role)), unit)
}

func (n *node) placeBinary(ctx context.Context, release artifact.File) error {
	return n.changes.Take(n.Binary(ctx, n.h, release, n.binary))
}

// linkTools follows the vendor's rule: no link where the host has such a command already.
func (n *node) linkTools(ctx context.Context) error {
	var links []hostfs.Want
	for _, tool := range []string{"kubectl", "crictl", "ctr"} {
		if !slices.Contains(n.machine.commands, tool) {
			links = append(links, hostfs.Link{Path: path.Join(path.Dir(n.binary), tool), Target: path.Base(n.binary)})
		}
	}
	return n.changes.Take(hostfs.Ensure(ctx, n.h, links...))
}

// systemd does not look for units under another prefix, and the release has /usr/local written into it.
const relocateScript = `for unit in rke2-server.service rke2-agent.service; do
	sed "s|/usr/local|$1|g" "$1/lib/systemd/system/$unit" >"/etc/systemd/system/.$unit" &&
		mv -f "/etc/systemd/system/.$unit" "/etc/systemd/system/$unit" || exit
done
sed -i "s|/usr/local|$1|g" "$1/bin/rke2-uninstall.sh"`

func (n *node) unpackRelease(ctx context.Context, release artifact.File) error {
	if n.machine.rpmInstalled {
		return runner.Hint(fmt.Errorf("%s is installed from RPMs, which a tarball must not overwrite", n.product.name()), "set install_method: script")
	}
	prefix := n.product.prefix(n.host, n.machine)
	err := n.changes.Take(n.Tarball(ctx, n.h, release, artifact.Unpack{Into: prefix}))
	n.unitChanged = true
	if prefix != "/usr/local" {
		n.changes.Add(runner.Change{Summary: "point the units at " + prefix, Apply: func(ctx context.Context, h runner.Writer) error {
			return h.Do(ctx, runner.Command{Script: relocateScript, Args: []string{prefix}})
		}})
	}
	return err
}

// runInstaller lets the vendor's script do all but start the service. It downloads the release
// itself, unless there is an artifact source.
func (n *node) runInstaller(ctx context.Context, release artifact.File) error {
	script, err := n.product.installer(ctx, n.h, n.Args, n.version)
	if err != nil {
		return err
	}
	env := map[string]string{}
	set := func(name, text string) { env["INSTALL_"+n.product.variable(name)] = text }
	set("VERSION", n.version.String())
	run := runner.Command{Args: []string{"sh", "-s"}, Env: env}
	if n.product.packaged {
		set("TYPE", n.Role)
		err = n.prepareTarInstaller(ctx, release, set, &run)
	} else {
		set("EXEC", n.Role)
		set("SKIP_START", "true")
		set("BIN_DIR", path.Dir(n.binary))
		err = checkInstallerKeeps(n.host)
		if n.ArtifactSource != "" && err == nil {
			set("SKIP_DOWNLOAD", "binary")
			set("SKIP_SELINUX_RPM", "true")
			err = n.placeBinary(ctx, release)
		}
	}
	n.unitChanged = true
	n.changes.Add(runner.Change{Summary: fmt.Sprintf("run the vendor's installer for %s %s", n.product.name(), n.version),
		Apply: func(ctx context.Context, h runner.Writer) error {
			run.Stdin = strings.NewReader(string(script))
			return h.Do(ctx, run)
		}})
	return err
}

// The tarball was verified on its way here; the installer insists on a checksum file beside it.
const stagedInstallerScript = `(cd "$1" && sha256sum "$2" >"$3") && sh -s
status=$?
rm -rf -- "$1"
exit "$status"`

func (n *node) prepareTarInstaller(ctx context.Context, release artifact.File, set func(name, text string), run *runner.Command) error {
	// The installer would choose RPMs wherever there is yum, even over an earlier tarball.
	if !n.machine.rpmInstalled && (n.host.binary != "" || n.ArtifactSource != "") {
		set("METHOD", "tar")
		set("TAR_PREFIX", n.product.prefix(n.host, n.machine))
	}
	if n.ArtifactSource == "" || n.machine.rpmInstalled {
		return nil
	}
	stage, name := n.dataDir+"/runner-stage", path.Base(release.URL)
	set("ARTIFACT_PATH", stage)
	run.Script, run.Args = stagedInstallerScript, []string{stage, name, release.Checksums}
	return n.changes.Take(n.Install(ctx, n.h, release, stage+"/"+name, "0600"))
}
