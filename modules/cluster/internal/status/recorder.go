package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

const (
	// An operator who has pressed Ctrl-C is waiting.
	recordTimeout, hastyTimeout = 30 * time.Second, 5 * time.Second
	// These keep the record far below a ConfigMap's 1 MiB.
	listedTasks, listedHosts, longestText = 30, 5, 200
)

type recordArgs struct{ kubeapi.Args }

// planRecord touches nothing, so that a run without changes pays nothing.
func planRecord(ctx context.Context, h runner.Reader, a recordArgs) (runner.Plan, error) {
	// One playbook may import another that also asks for it.
	type recordOf kubeapi.Args
	once, err := runner.Shared(ctx, h, recordOf(a.Args), func() (*sync.Once, error) { return new(sync.Once), nil })
	if err == nil {
		h.AtEnd(func(ctx context.Context, ending runner.Ending) (err error) {
			once.Do(func() { err = a.record(ctx, h, ending) })
			return err
		})
	}
	return runner.Plan{}, err
}

func (a recordArgs) record(ctx context.Context, h runner.Reader, ending runner.Ending) error {
	r, limit := describeRun(ending), recordTimeout
	if r.TasksChanged == 0 {
		return nil
	}
	if r.ID, r.Ended = h.RunID(), time.Now().UTC().Truncate(time.Second); ending.CutShort {
		limit = hastyTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := within(ctx, func() (bool, error) {
		api, err := a.Connect(ctx, h)
		if err != nil {
			return false, err
		}
		reading, cancel := context.WithTimeout(ctx, limit/3)
		defer cancel()
		c := contents{nodes: listNodes(reading, api)}
		c.readWorkloads(reading, api)
		r.takeVersions(c)
		return true, addRun(ctx, api, r)
	}).err
	if err == nil || errors.Is(err, kubeapi.ErrNoCluster) {
		return nil
	}
	return fmt.Errorf("this run is not recorded in the cluster, which no later run needs: %w", err)
}

func describeRun(ending runner.Ending) run {
	r := run{Runner: "(unknown)", Outcome: "finished", Limit: clip(ending.Limit), Tags: ending.Tags, SkipTags: ending.SkipTags, Failed: firstOf(ending.Failed, listedHosts)}
	r.Operator, _, _ = strings.Cut(ending.Operator, " (process ")
	if info, ok := debug.ReadBuildInfo(); ok {
		r.Runner = cmp.Or(info.Main.Version, r.Runner)
	}
	for _, playbook := range ending.Playbooks {
		r.Playbooks = append(r.Playbooks, filepath.Base(playbook))
	}
	if ending.CutShort {
		r.Outcome = "interrupted"
	} else if len(ending.Failed) > 0 {
		r.Outcome = "failed"
	}
	// The kubeconfig is a file on the operator's machine.
	tasks := slices.DeleteFunc(slices.Clone(ending.Changed), func(task runner.ChangedTask) bool { return task.Module == "kubeconfig" })
	r.TasksChanged = len(tasks)
	for _, task := range firstOf(tasks, listedTasks) {
		r.Changes = append(r.Changes, change{clip(task.Name), len(task.Hosts), firstOf(task.Hosts, listedHosts)})
	}
	return r
}

func clip(text string) string { return string(firstOf([]rune(text), longestText)) }

// takeVersions leaves out what could not be read.
func (r *run) takeVersions(c contents) {
	r.Kubernetes, r.CNI, r.Addons = map[string]int{}, map[string]string{}, map[string]string{}
	for _, node := range c.nodes.value {
		r.Kubernetes[node.Status.NodeInfo.KubeletVersion]++
	}
	for _, agents := range c.networks.value {
		r.CNI[agents.Network] = strings.TrimPrefix(agents.Version.Text(), "v")
	}
	for _, addon := range c.addons.value {
		r.Addons[addon.Name] = addon.Version
	}
}
