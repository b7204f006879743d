package system

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/runner/internal/value"
	"example.com/runner/modules/host/internal/system/facts"
	"example.com/runner/runner"
)

type setupArgs struct {
	GatherSubset  []string      `yaml:"gather_subset" default:"all" doc:"Which facts to gather: all, min, hardware, network, virtual, or a fact's name. A leading ! leaves a subset out; min is gathered unless it is left out."`
	Filter        []string      `yaml:"filter" doc:"Keep only the facts whose names match one of these shell patterns."`
	FactPath      string        `yaml:"fact_path" default:"/etc/ansible/facts.d" doc:"The host's folder of *.fact files, for ansible_local."`
	GatherTimeout time.Duration `yaml:"gather_timeout" doc:"How long gathering may take, logging in included. Default: no limit."`
}

func (a setupArgs) Validate() error {
	for _, pattern := range a.Filter {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("filter %q: %w", pattern, err)
		}
	}
	_, err := facts.Select(a.GatherSubset)
	return err
}

func planSetup(ctx context.Context, h runner.Reader, a setupArgs) (runner.Plan, error) {
	subset, err := facts.Select(a.GatherSubset)
	if err != nil {
		return runner.Plan{}, err
	}
	if len(subset.Unsupported) > 0 {
		h.Warn("runner gathers no facts for the subset %s", strings.Join(subset.Unsupported, ", "))
	}
	if a.GatherTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, a.GatherTimeout, fmt.Errorf("gathering facts took more than %s", a.GatherTimeout))
		defer cancel()
	}
	found, err := subset.Gather(ctx, h, a.FactPath)
	if err != nil {
		return runner.Plan{}, err
	}
	found.Set("gather_subset", value.From(a.GatherSubset))
	found.Set("module_setup", true)
	for _, name := range found.Keys() {
		if !a.keeps(name) {
			found.Delete(name)
		}
	}
	return runner.Plan{Facts: found}, nil
}

func (a setupArgs) keeps(name string) bool {
	name = strings.TrimPrefix(name, "ansible_")
	return len(a.Filter) == 0 || slices.ContainsFunc(a.Filter, func(pattern string) bool {
		short, _ := path.Match(pattern, name) // Validate has checked the pattern
		long, _ := path.Match(pattern, "ansible_"+name)
		return short || long
	})
}
