package lifecycle

import (
	"context"
	"fmt"
	"slices"

	"example.com/runner/internal/diag"
	"example.com/runner/modules/cluster/internal/batch"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

// findings is what the survey of scripts/uninstall.sh prints, by kind.
type findings map[string][]string

func survey(ctx context.Context, h runner.Reader, script cluster.Script) (findings, error) {
	printed, err := batch.Output(ctx, h, hostfs.Script(script.Text+"survey", script.Vars))
	found := batch.Answers{}
	found.Read(printed)
	for kind, texts := range found {
		found[kind] = lists.Distinct(texts)
	}
	return findings(found), err
}

// residue describes what lives in the kernel.
func (f findings) residue() (lines []string) {
	for _, kind := range []struct{ key, what string }{{"process", "processes of pods"}, {"filter", "tc and XDP programs"}, {"pin", "BPF pins"},
		{"vip", "api_vip on"}, {"link", "links"}, {"rules", "the cluster's chains in"}, {"mount", "mounts"}, {"ip-rule", "ip rules"}} {
		switch items := f[kind.key]; {
		case len(items) == 0:
		case kind.key == "process" || kind.key == "mount" && len(items) > 2:
			lines = append(lines, fmt.Sprintf("%s (%d)", kind.what, len(items)))
		default:
			lines = append(lines, kind.what+" "+diag.FirstFew(items, 6, ", "))
		}
	}
	return lines
}

func (f findings) losses(n node, footprint cluster.Footprint) (lines []string) {
	if n.Role != "" {
		lines = append(lines, fmt.Sprintf("the %s %s", n.Distribution, n.Role))
		if footprint.Data != "" {
			lines[0] += ", with " + footprint.Data
		}
	}
	return slices.Concat(lines, f.residue(), f["path"])
}
