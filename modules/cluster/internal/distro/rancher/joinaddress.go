package rancher

import (
	"context"
	"fmt"
	"slices"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// JoinAddress is where an agent joins, and the means to change that.
type JoinAddress struct {
	host *host
	// Endpoint is zero if the agent has none.
	cluster.Endpoint
}

// ReadJoinAddress reads an agent.
func ReadJoinAddress(ctx context.Context, h runner.Reader, d cluster.Distribution) (JoinAddress, error) {
	o, err := observe(ctx, h, productOf(d), cluster.Agent, "")
	if err != nil || o.settings.text("server") == "" {
		return JoinAddress{}, err
	}
	endpoint, err := cluster.ParseEndpoint(o.settings.text("server"))
	return JoinAddress{o, endpoint}, err
}

// Plan points the agent elsewhere, from its next start on. It refuses if another source overrides our file.
func (j JoinAddress) Plan(ctx context.Context, h runner.Reader, to cluster.Endpoint) ([]runner.Change, error) {
	own, url := j.host.ownConfig(), j.host.product.joinURL(to)
	if err := checkFormat(own.name, j.host.files[own.name]); err != nil {
		return nil, err
	}
	entries := wishes(slices.Clone(own.entries))
	// In the place where an install writes it, so that the next one changes nothing.
	if !slices.ContainsFunc(entries, func(e entry) bool { return e.key == "server" }) {
		entries = slices.Insert(entries, 0, entry{key: "server"})
	}
	entries.set("server", url)
	own.entries = entries
	if next := j.host.settingsWith(append(j.host.foreignConfigs(), own)); next.text("server") != url {
		return nil, runner.Hint(fmt.Errorf("the agent joins through %s, as set %s, and the restored cluster is at %s",
			next.text("server"), next.origin("server"), url), "change it there")
	}
	content, _, err := configText(own.entries)
	if err != nil {
		return nil, err
	}
	return hostfs.Ensure(ctx, h, hostfs.SecretFile(own.name, content))
}
