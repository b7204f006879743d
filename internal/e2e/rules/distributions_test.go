package rules

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
)

const distributionName = `(?:k3s|rke2|kubeadm)`

var (
	// ownedByDistribution are the files that may know one: its package, its role, the importers, and tests with their data.
	ownedByDistribution = regexp.MustCompile(`^modules/cluster/internal/distro/(rancher|kubeadm)/|^playbooks/roles/` + distributionName +
		`/|^cmd/runner/internal/importer/|^internal/(e2e|testing)/|^\.github/|(^|/)testdata/|_test\.go$`)

	distributionDetail = regexp.MustCompile(strings.Join([]string{
		`/(etc|var/lib)/rancher\b|/(run|opt|bin)/` + distributionName + `\b|/etc/kubernetes\b|/var/lib/etcd\b`,                                                                   // paths
		`\b(k3s|rke2)-(server|agent|killall|uninstall)\b|\b` + distributionName + `\.service\b|\bsystemctl \S+ ` + distributionName,                                              // units
		`\b` + distributionName + ` (server -|agent -|--|init\b|join\b|reset\b|upgrade (apply|node)|certs\b|certificate rotate|token create|etcd-snapshot|kubectl|crictl|ctr\b)`, // commands
		`\b` + distributionName + `_install\b|\b(K3S|RKE2)_[A-Z]|\b(k3s|rke2)\.(cattle\.)?io/(node|[a-z]+-name)`,                                                                 // modules, variables and annotations
		`['"]` + distributionName + `['"]|(==?|\bin) +` + distributionName + `\b *(\]|;|\)|$)|^\s*` + distributionName + `( *\|.*)?\)`,                                           // branches
	}, "|"))

	commentLine = regexp.MustCompile(`^\s*#`)
)

// sharedDetails look like a distribution's and are not. Each holds for one file.
var sharedDetails = map[string]string{
	// kube-vip reads this path inside its own container, whatever the cluster runs.
	"modules/cluster/internal/loadbalancer/vip_pod.go": "/etc/kubernetes",
	// A default of btrfs_subvolumes, on every distribution.
	"modules/cluster/internal/prepare/btrfs.go": "/var/lib/rancher",
}

// codeLines are the lines that take effect: in Go those of string literals, without struct tags.
func codeLines(t *testing.T, name, text string) (lines []string) {
	if path.Ext(name) != ".go" {
		return slices.DeleteFunc(strings.Split(text, "\n"), commentLine.MatchString)
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	tags := map[*ast.BasicLit]bool{}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.Field:
			tags[node.Tag] = true
		case *ast.BasicLit:
			if content, err := strconv.Unquote(node.Value); err == nil && !tags[node] {
				lines = append(lines, strings.Split(`"`+content+`"`, "\n")...)
			}
		}
		return true
	})
	return lines
}

func distributionDetails(t *testing.T, name, text string) (details []string) {
	for _, line := range codeLines(t, name, text) {
		details = append(details, distributionDetail.FindAllString(line, -1)...)
	}
	return details
}

func TestOnlyADistributionKnowsItsOwnDetails(t *testing.T) {
	checked, needed := 0, map[string]bool{}
	err := filepath.WalkDir(lab.Root(), func(file string, entry os.DirEntry, err error) error {
		name, _ := filepath.Rel(lab.Root(), file)
		if err != nil || entry.IsDir() || ownedByDistribution.MatchString(name) || !slices.Contains([]string{".go", ".sh", ".yaml", ".yml"}, path.Ext(name)) {
			return err
		}
		text, err := os.ReadFile(file)
		for _, detail := range distributionDetails(t, name, string(text)) {
			if detail == sharedDetails[name] {
				needed[name] = true
			} else {
				t.Errorf("%s has %s; ask the distribution, through its Traits or its Node", name, detail)
			}
		}
		checked++
		return err
	})
	if err != nil || checked < 100 {
		t.Fatalf("checked %d files: %v", checked, err)
	}
	for name, detail := range sharedDetails {
		if !needed[name] {
			t.Errorf("%s no longer has %s, so it needs no exception", name, detail)
		}
	}
}

func TestWhatCountsAsADistributionsDetail(t *testing.T) {
	for _, c := range []struct {
		name, text string
		counts     bool
	}{
		{"a.go", `func f(d string) bool { return d == "rke2" }`, true},
		{"a.go", `const dir = "/var/lib/rancher/" + name`, true},
		{"a.go", `var args = []string{"kubeadm", "reset"}`, true},
		{"a.go", "const script = `set -e\nsystemctl restart k3s`", true},
		{"a.go", "type a struct{ B string `doc:\"As k3s_install takes it.\"` } // in /etc/rancher", false},
		{"a.go", `var err = errors.New("k3s and RKE2 have no such thing")`, false},
		{"a.sh", `[ "$distribution" = k3s ] || exit`, true},
		{"a.sh", "case $distribution in\n\trke2 | k3s) ;;\nesac", true},
		{"a.sh", `rm -f /etc/kubernetes/admin.conf`, true},
		{"a.sh", `# kubeadm reset leaves /etc/kubernetes`, false},
		{"a.yaml", `when: distribution != 'kubeadm'`, true},
		{"a.yaml", `- systemd: {name: rke2-server}`, true},
		{"a.yaml", `- command: k3s etcd-snapshot save`, true},
		{"a.yaml", `- k3s_install:`, true},
		{"a.yaml", `- include_role: {name: "{{ distribution }}"}`, false},
	} {
		if path.Ext(c.name) == ".go" {
			c.text = "package a\n" + c.text
		}
		if details := distributionDetails(t, c.name, c.text); (details != nil) != c.counts {
			t.Errorf("%s: found %q", c.text, details)
		}
	}
}
