package kubeadm

import (
	"strings"
	"testing"
)

func TestTheNVIDIAHandlerStandsBesideRunc(t *testing.T) {
	for schema, plugin := range map[int]string{2: "io.containerd.grpc.v1.cri", 3: "io.containerd.cri.v1.runtime"} {
		text, err := containerdConfig(schema, "pause:1", true, nil)
		for _, want := range []string{".runtimes.runc.options]", `"` + plugin + `".containerd.runtimes.nvidia.options]` + "\nBinaryName = \"nvidia-container-runtime\"\nSystemdCgroup = true"} {
			if err != nil || !strings.Contains(text, want) {
				t.Errorf("schema %d: %v; want %s in:\n%s", schema, err, want, text)
			}
		}
	}
}
