package kubeadm

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/cluster/internal/versions"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

const (
	containerdConfigFile = "/etc/containerd/config.toml"
	packagedContainerd   = "/usr/bin/containerd"
)

// containerdConfig renders config.toml in the given version of its schema, unless overrides names another.
func containerdConfig(schema int, pauseImage string, nvidia bool, overrides *runner.Dict) (string, error) {
	if given, set := overrides.Get("version"); set {
		if schema, _ = given.(int); schema != 2 && schema != 3 {
			return "", errors.New("the version in containerd_config must be 2 or 3")
		}
	}
	handlers := object{"runc": object{"runtime_type": "io.containerd.runc.v2", "options": object{"SystemdCgroup": true}}}
	if nvidia {
		handlers["nvidia"] = object{"runtime_type": "io.containerd.runc.v2", "options": object{"SystemdCgroup": true, "BinaryName": "nvidia-container-runtime"}}
	}
	runtimes := object{"runtimes": handlers}
	registry := object{"config_path": "/etc/containerd/certs.d"}
	plugins := object{
		"io.containerd.cri.v1.images":  object{"pinned_images": object{"sandbox": pauseImage}, "registry": registry},
		"io.containerd.cri.v1.runtime": object{"containerd": runtimes},
	}
	if schema == 2 { // Debian's build looks for CNI plugins elsewhere
		plugins = object{"io.containerd.grpc.v1.cri": object{
			"sandbox_image": pauseImage, "registry": registry, "containerd": runtimes, "cni": object{"bin_dir": cniBinDir}}}
	}
	text, err := encodeTOML(merge(object{"version": schema, "plugins": plugins}, manifests.FieldsOf(overrides)))
	return generatedHeading + text, diag.About("containerd_config", err)
}

func encodeTOML(document object) (string, error) {
	var text strings.Builder
	encoder := toml.NewEncoder(&text)
	encoder.Indent = ""
	err := encoder.Encode(document)
	return text.String(), err
}

func (n *node) planContainerdConfig(ctx context.Context, h runner.Reader, keepsBinary bool) ([]runner.Change, error) {
	pauseImage, err := n.askKubeadm(ctx, h)
	if err != nil {
		return nil, err
	}
	version := n.componentVersion("containerd")
	if keepsBinary {
		printed, err := h.Output(ctx, binDir+"/containerd", "--version")
		if err == nil {
			version, err = versions.Find(printed)
		}
		if err != nil {
			return nil, err
		}
	}
	schema := 2
	if n.args.ContainerdSource != fromPackage && version.Major >= 2 {
		schema = 3
	}
	text, err := containerdConfig(schema, pauseImage, n.args.NVIDIARuntime, n.args.ContainerdConfig)
	if err != nil {
		return nil, err
	}
	file := hostfs.SecretFile(containerdConfigFile, text)
	changes, infos, err := hostfs.EnsureAndInspect(ctx, h, file)
	if err == nil && !file.Holds(infos[0]) {
		changes[0].Before, changes[0].After = containerdView(infos[0].Content), containerdView(text)
	}
	return changes, err
}

// containerdView is config.toml for a diff: without a registry's credentials and headers, or a plugin's environment.
func containerdView(text string) string {
	var config object
	if _, err := toml.Decode(text, &config); err != nil {
		return "(not TOML)\n"
	}
	hideCredentials(config)
	view, _ := encodeTOML(config) // what was just parsed can be written
	return view
}

func hideCredentials(table object) {
	for key, v := range table {
		if slices.Contains([]string{"auth", "auths", "header", "headers", "env"}, strings.ToLower(key)) {
			table[key] = "(hidden)"
		} else if inner, isTable := v.(object); isTable {
			hideCredentials(inner)
		}
	}
}

// containerd runs on when its CRI plugin rejects the configuration, so that is asked for too.
func awaitContainerd(ctx context.Context, h runner.Reader, n *node) error {
	return units.Wait(ctx, h, containerd, n.args.Timeout, func(ctx context.Context) error {
		plugins, err := h.Output(ctx, "ctr", "plugins", "list")
		if err != nil {
			return err
		}
		for line := range strings.Lines(plugins) {
			if words := strings.Fields(line); len(words) > 3 && words[0] == "io.containerd.grpc.v1" && words[1] == "cri" && words[len(words)-1] == "ok" {
				return nil
			}
		}
		return runner.Permanent(runner.Hint(errors.New("its CRI plugin did not load"), "check containerd_config"))
	})
}
