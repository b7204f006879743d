package objects

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"example.com/runner/modules/host"
	"example.com/runner/runner/playtest"
)

var record = flag.Bool("record", false, "run testdata/ansible with ansible-playbook, helm and a python3 that has kubernetes, and save the results")

// The tests share an API server, so this has no name in common with widgetCRD.
var partCRD = strings.NewReplacer("widget", "part", "Widget", "Part", "[wd]", "[pt]").Replace(strings.TrimSpace(widgetCRD)) + "\n"

// serveShop is a repository with two versions of a chart, which differ in a default.
func (f *fixture) serveShop() string {
	pages, index := map[string]string{}, "apiVersion: v1\nentries:\n  shop:\n"
	f.Write("shop/crds/parts.yaml", partCRD)
	f.Write("shop/templates/NOTES.txt", "Welcome to {{ .Release.Namespace }}")
	f.Write("shop/templates/hook.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: hook, annotations: {helm.sh/hook: test}}\n")
	for version, colour := range map[string]string{"1.0.0": "red", "2.0.0": "green"} {
		f.writeChart(version + "\nappVersion: v7")
		f.Write("shop/values.yaml", "colour: "+colour+"\nsize: 1\npassword: none\n")
		pages["/"+version+".tgz"] = f.packChart()
		index += fmt.Sprintf("    - {apiVersion: v2, name: shop, version: %s, urls: [%[1]s.tgz], digest: %s}\n",
			version, digest(pages["/"+version+".tgz"])[len("sha256:"):])
	}
	pages["/index.yaml"], pages["/other/index.yaml"] = index, index
	return serve(f.t, pages)
}

func TestChartsAndScalingGiveWhatAnsibleGave(t *testing.T) {
	const recorded = "testdata/ansible/recorded.json"
	f := newFixture(t)
	f.Project.Project = playtest.Local(t, slices.Concat(Modules(), host.Modules())...)
	f.api.SimulateRollouts(t, 2)
	defer f.api.RemoveWorkloads(t, "default")
	f.Write("group_vars/all.yaml", fmt.Sprintf("{kubeconfig: %s, repository: %q}", f.kubeconfig, f.serveShop()))
	playbook := string(must(os.ReadFile("testdata/ansible/site.yaml")))
	if *record {
		command := exec.CommandContext(t.Context(), "ansible-playbook", "-i", "local,", "-c", "local", f.Write("site.yaml", playbook),
			"-e", "ansible_python_interpreter="+must(exec.LookPath("python3")))
		t.Logf("%s", must(command.CombinedOutput()))
		must(0, os.WriteFile(recorded, []byte(f.Read("results.json")), 0o644))
		return
	}
	outcome := f.Run(playbook)
	f.wantHidden(outcome, "open-sesame")
	want, got := strings.TrimSpace(string(must(os.ReadFile(recorded)))), strings.TrimSpace(f.Read("results.json"))
	if got != want {
		t.Errorf("%s\n%s", udiff.Unified("Ansible", "runner", want, got), outcome)
	}
}

func TestANamedRepository(t *testing.T) {
	f := newFixture(t)
	address := f.serveShop()
	t.Setenv("XDG_CONFIG_HOME", f.Dir)
	f.Write("helm/repositories.yaml", "repositories:\n  - {name: theirs, url: 'https://charts.example', caFile: /ca.pem}\n")
	add := func(more string) string { return f.task("helm_repository", login+"name: store, url: "+address+more) }
	const reuse = "chart_ref: store/shop, reset_values: false, reuse_values: true, "
	f.Check(f.release("named", reuse)).WantOK("deferred", "has no Helm repository store")
	f.ChangesOnce(add(""), "add the Helm repository store")
	f.ChangesOnce(add("/other, force_update: true"))
	f.Want("the mode", must(os.Stat(f.Dir+"/helm/repositories.yaml")).Mode(), "-rw-------")
	f.Want("the other entry is kept", strings.Contains(f.Read("helm/repositories.yaml"), "caFile: /ca.pem"), true)
	f.ChangesOnce(add(", force_update: true"))
	f.Write("helm/repositories.yaml", "repositories: [{name: store, url: '"+address+"', username: old, password: old-one, caFile: /ca.pem}]")
	f.ChangesOnce(add(""))
	f.Want("its settings outlast a new password", strings.Contains(f.Read("helm/repositories.yaml"), "caFile: /ca.pem"), true)

	f.ChangesOnce(f.release("named", reuse+"values: {size: 2, extra: 1}"), "install release named 2.0.0")
	f.ChangesOnce(f.release("named", reuse+"values: {colour: blue, extra: null}"), "with new values")
	f.wantData("kube-system", "named", "map[is:2.0.0 blue 2]")

	render := playtest.Tasks("- helm_template: {chart_ref: store/shop, output_dir: out, values: {password: top-secret}}")
	f.wantHidden(f.ChangesOnce(render), "top-secret")
	f.Want("the mode", must(os.Stat(f.Dir+"/out/shop/templates/all.yaml")).Mode(), "-rw-------")
	f.wantHidden(f.Run(strings.Replace(render, "output_dir: out, ", "", 1)).WantUnchanged(), "top-secret")
}
