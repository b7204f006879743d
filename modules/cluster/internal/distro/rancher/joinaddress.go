package rancher

import (
	"context"
	"fmt"
	"slices"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// PlanRejoin implements cluster.Node. An agent would try its old address for ever. It refuses if another source overrides our file.
func (o *host) PlanRejoin(ctx context.Context, h runner.Reader, to cluster.Endpoint, stale func(cluster.Endpoint) bool) ([]runner.Change, error) {
	if err := o.checkReadable(); err != nil || o.settings.text("server") == "" {
		return nil, err
	}
	if endpoint, err := cluster.ParseEndpoint(o.settings.text("server")); err != nil || !stale(endpoint) {
		return nil, err
	}
	own, url := o.ownConfig(), o.product.joinURL(to)
	if err := checkFormat(own.name, o.files[own.name]); err != nil {
		return nil, err
	}
	entries := desiredSettings(slices.Clone(own.entries))
	// In the place where an install writes it, so that the next one changes nothing.
	if !slices.ContainsFunc(entries, func(e entry) bool { return e.key == "server" }) {
		entries = slices.Insert(entries, 0, entry{key: "server"})
	}
	entries.set("server", url)
	own.entries = entries
	if next := o.settingsWith(append(o.foreignConfigs(), own)); next.text("server") != url {
		return nil, runner.Hint(fmt.Errorf("the agent joins through %s, as set %s, and the restored cluster is at %s",
			next.text("server"), next.origin("server"), url), "change it there")
	}
	content, _, err := configText(own.entries)
	if err != nil {
		return nil, err
	}
	return hostfs.Ensure(ctx, h, hostfs.SecretFile(own.name, content))
}
