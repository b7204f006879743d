package lifecycle

import (
	"cmp"
	"errors"
	"fmt"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/runner"
)

type confirmArgs struct {
	Confirm string `var:"confirm" doc:"The cluster's name: the variable cluster_name, else the first server's ansible_host, else its name in the inventory. Without it, only check mode works."`
}

// losses are the values that the role confirm shows.
type losses struct {
	Cluster  string   `yaml:"cluster"`
	Destroys []string `yaml:"destroys"`
}

// clusterName prefers an address to a host's name, which the inventories of two clusters often share.
func clusterName(h runner.Reader) (string, error) {
	first := firstServer(h)
	var address string
	spec, err := cluster.SpecOf(first, "cluster_name")
	_, addressErr := first.Var("ansible_host", &address)
	return cmp.Or(spec.Name, address, first.Name()), errors.Join(err, addressErr)
}

// confirmed refuses the name of another cluster. Without any, it defers the plan, so that check mode still shows it.
func (a confirmArgs) confirmed(h runner.Reader, plan runner.Plan, into *losses) (runner.Plan, error) {
	var err error
	switch into.Cluster, err = clusterName(h); {
	case err != nil:
		return runner.Plan{}, err
	case a.Confirm != "" && a.Confirm != into.Cluster:
		return runner.Plan{}, runner.Hint(fmt.Errorf("confirm names %s, but this inventory's cluster is %s", a.Confirm, into.Cluster),
			"check the inventory; if it is the right one, run this with -e confirm=%s", into.Cluster)
	case a.Confirm == "" && len(plan.Changes) > 0:
		plan.Deferred = runner.Hint(errors.New("this destroys data, and is not confirmed"), "set confirm to %s", into.Cluster)
	}
	return plan, nil
}
