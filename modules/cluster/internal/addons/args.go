package addons

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/runner/internal/args"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/images"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/internal/artifact"
)

type addonsArgs struct {
	Addons       []entry                  `var:"addons"`
	Implied      []entry                  `yaml:"implied" derive:"gpu_addons" doc:"More addons, in the same form. One that addons also lists is taken from there. Default: nvidia-device-plugin, if a host has gpu set."`
	Only         []entry                  `yaml:"only" doc:"Like implied, but nothing is applied besides these and what they depend on."`
	Folder       string                   `yaml:"folder" default:"addons" doc:"Where local addons and pins.yaml are, from the playbook's folder."`
	Distribution cluster.DistributionName `var:"distribution"`
	Disable      []string                 `var:"disable"`
	Mirrors      map[string]string        `yaml:"registry_mirrors" var:"addons_registry_mirrors"`
	Prune        bool                     `yaml:"prune" var:"addons_prune"`
	Wait         bool                     `yaml:"wait" var:"addons_wait" derive:"has_network"`
	Timeout      time.Duration            `yaml:"timeout" var:"addons_timeout"`
	Artifacts    artifact.Args            `yaml:",inline"`
	kubeapi.Args
}

func (a addonsArgs) Validate() error {
	return diag.About("registry_mirrors", images.Mirrors(a.Mirrors).Validate())
}

// entry is one item of a list of addons.
type entry struct{ entryFields }

type entryFields struct {
	Name          string         `yaml:"name" required:"true" doc:"A built-in addon, or a folder in addons/."`
	Values        map[string]any `yaml:"values" doc:"The addon's own settings, and its chart's values."`
	DependsOn     []string       `yaml:"dependsOn" aliases:"depends_on" doc:"Addons that must be ready first."`
	Version       string         `yaml:"version" doc:"Replaces the pinned version of the chart or manifest."`
	Enabled       bool           `yaml:"enabled" default:"true" doc:"With false, the addon and its dependents are left as they are."`
	Architectures []string       `yaml:"architectures" choices:"amd64,arm64,arm,ppc64le,riscv64,s390x" doc:"Skip the addon unless a node has one of these."`
	Wait          *bool          `yaml:"wait" doc:"Replaces the task's wait."`
	Timeout       time.Duration  `yaml:"timeout" doc:"Replaces the task's timeout."`
	Prune         *bool          `yaml:"prune" doc:"Replaces the task's prune."`
	PruneData     bool           `yaml:"prune_data" doc:"Let pruning and removal delete CRDs, namespaces and volumes too."`
	Adopt         bool           `yaml:"adopt" doc:"Take over a Helm release, or a chart's objects, that something else installed."`
	State         string         `yaml:"state" default:"present" choices:"present,absent" doc:"With absent, what the addon applied is deleted."`
}

// DecodeArg takes a name alone, too.
func (e *entry) DecodeArg(v any) error {
	if name, isName := v.(string); isName {
		v = value.NewDict("name", name)
	}
	return args.Into(v, &e.entryFields)
}

func (e entryFields) Validate() error { return checkName(e.Name) }

func (e entry) absent() bool { return e.State == "absent" }

// longestName is Helm's limit for a release.
const longestName = 53

func checkName(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 || len(name) > longestName {
		return fmt.Errorf("%q cannot name an addon: use up to %d lower-case letters, digits and dashes", name, longestName)
	}
	return nil
}
