package rancher

import (
	"context"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

// The service starts again however this ends.
const rotateScript = `trap 'systemctl start --no-block "$1"' EXIT
trap 'exit 1' HUP INT TERM PIPE
systemctl stop "$1" && "$2" certificate rotate --data-dir="$3"`

// Renewal implements cluster.Node. An agent asks for new certificates at every start.
func (o *host) Renewal() (runner.Change, bool) {
	change := units.Restart(o.unit.Name)
	if o.installation().Role == cluster.Server {
		change.Apply = func(ctx context.Context, h runner.Writer) error {
			return h.Do(ctx, runner.Command{Script: rotateScript, Args: []string{o.unit.Name, o.binary, o.dataDir}})
		}
	}
	return change, true
}
