package kubeadm

import (
	"context"
	"embed"
	"fmt"
	"slices"
	"strings"

	"example.com/runner/modules/cluster/internal/batch"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/controlplane"
	"example.com/runner/modules/internal/egress"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

const (
	containerd = "containerd"
	kubelet    = "kubelet"

	generatedHeading  = "# Written by runner, which undoes any edit.\n"
	kubeletDropInFile = "/etc/kubernetes/kubelet.conf.d/50-runner.conf"
	// This name hides the drop-in of Kubernetes' own packages, should the host have them.
	kubeletFlagsFile = unitDir + "/kubelet.service.d/10-kubeadm.conf"
)

//go:embed files
var embedded embed.FS

func embeddedText(name string) string {
	text, err := embedded.ReadFile("files/" + name)
	if err != nil {
		panic(err)
	}
	return generatedHeading + string(text)
}

func embeddedFile(name, path string) hostfs.File {
	return hostfs.TextFile(path, embeddedText(name), "0644")
}

// inputs are the files that a service reads when it starts.
var inputs = map[string][]string{
	containerd: {binDir + "/containerd", packagedContainerd, containerdConfigFile, unitDir + "/containerd.service"},
	kubelet: {binDir + "/kubelet", kubeletConfigFile, kubeletDropInFile, "/var/lib/kubelet/kubeadm-flags.env",
		"/etc/default/kubelet", unitDir + "/kubelet.service", kubeletFlagsFile},
}

// recorder makes a service note its inputs at every start, so that a restart that is still
// due is known to any later run, and one that a reboot has done is not repeated.
func recorder(service string, environmentFiles ...string) hostfs.File {
	text := fmt.Sprintf("[Service]\nExecStartPre=-/bin/sh -c 'umask 077; { echo format 1; sha256sum %s; } >%s 2>/dev/null; exit 0'\n",
		strings.Join(slices.Concat(inputs[service], environmentFiles), " "), units.StartRecordPath(service))
	for _, file := range environmentFiles {
		text += "EnvironmentFile=-" + file + "\n"
	}
	return hostfs.TextFile(unitDir+"/"+service+".service.d/90-runner.conf", generatedHeading+text, "0644")
}

// egressFile is containerd's environment. Only a node with node_proxy or node_ca_files has it.
const egressFile = "/etc/containerd/runner-egress.env"

// containerdUnitFiles are its unit, its environment, and the recorder that names that.
func (n *node) containerdUnitFiles() (files []hostfs.Want) {
	if n.args.ContainerdSource != fromPackage {
		files = append(files, embeddedFile("containerd.service", unitDir+"/containerd.service"))
	}
	if !n.egress.Any() {
		return append(files, recorder(containerd), hostfs.Absent{Path: egressFile})
	}
	s := n.want.Cluster
	domain, _ := dig(n.clusterOverrides(), "networking")["dnsDomain"].(string)
	text := n.egress.RuntimeFile("", egress.Cluster{Ranges: cluster.WithCommas(s.Pods) + "," + cluster.WithCommas(s.Services), Domain: domain,
		APIHosts: cluster.EndpointHosts(n.args.APIVIP, n.args.APIEndpoint)})
	return append(files, hostfs.SecretFile(egressFile, generatedHeading+text), recorder(containerd, egressFile))
}

// unitQuoting keeps a word from systemd's own expansions.
var unitQuoting = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "$", "$$")

// kubeletCommand has the flags before those of /etc/default/kubelet, which keeps the last word.
func kubeletCommand(flags controlplane.Flags) string {
	const last = "$KUBELET_EXTRA_ARGS"
	var words strings.Builder
	for _, flag := range flags {
		words.WriteString("\\\n  \"--" + unitQuoting.Replace(flag.String()) + `" `)
	}
	return strings.Replace(embeddedText("10-kubeadm.conf"), last, words.String()+last, 1)
}

func kubeletFiles(dropIn string, flags controlplane.Flags) []hostfs.Want {
	return []hostfs.Want{
		hostfs.TextFile(kubeletDropInFile, generatedHeading+dropIn, "0600"),
		hostfs.TextFile(kubeletFlagsFile, kubeletCommand(flags), "0644"),
		embeddedFile("kubelet.service", unitDir+"/kubelet.service"),
		recorder(kubelet),
	}
}

// service is a unit, and those of its inputs that differ from what it started with.
type service struct {
	units.State
	stale []string
}

// sumsScript prints what the recorder would note now.
const sumsScript = hostfs.SHA256Function + `for file; do
	[ ! -f "$file" ] || { sum=$(sha256_of "$file") && echo "${sum%% *}  $file"; } || exit
done`

func readService(ctx context.Context, h runner.Reader, name string) (service, error) {
	files := inputs[name]
	if name == containerd {
		files = append(slices.Clone(files), egressFile)
	}
	var record, sums string
	var reads batch.Reads
	states := map[string]units.State{}
	reads.Units(states, name)
	reads.Text(&record, runner.Command{Script: `[ ! -e "$1" ] || cat "$1"`, Args: []string{units.StartRecordPath(name)}})
	reads.Text(&sums, runner.Command{Script: sumsScript, Args: files})
	err := reads.Run(ctx, h)
	return service{states[name], units.ParseStartRecord(record, "").Inputs.Changed(units.ParseInputs(sums))}, err
}
