package snapshots

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"
	"strconv"
	"time"

	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

type snapshot struct {
	path string
	made time.Time
}

var snapshotTime = regexp.MustCompile(`-(\d{9,12})(\.zip|\.db)?$`)

// named picks the files called NAME-NODE-TIME, newest first. An empty name stands for any, on any node.
// Names and nodes may both hold dashes, so nothing less than the whole tells them apart.
func named(paths []string, name, node string) (found []snapshot) {
	for _, file := range paths {
		if match := snapshotTime.FindStringSubmatch(file); match != nil && (name == "" || path.Base(file) == name+"-"+node+match[0]) {
			seconds, _ := strconv.ParseInt(match[1], 10, 64) // the pattern leaves only a number
			found = append(found, snapshot{file, time.Unix(seconds, 0)})
		}
	}
	slices.SortStableFunc(found, func(a, b snapshot) int { return b.made.Compare(a.made) })
	return found
}

// expired is those that neither rule keeps. The newest always stays.
func expired(all []snapshot, keep int, keepFor time.Duration, now time.Time) []snapshot {
	return slices.DeleteFunc(slices.Clone(all[min(max(keep, 1), len(all)):]), func(s snapshot) bool { return keepFor > 0 && now.Sub(s.made) < keepFor })
}

type listedSnapshot struct {
	Path    string `yaml:"path"`
	Created string `yaml:"created"`
}

type listValues struct {
	Host      string           `yaml:"host"`
	Snapshots []listedSnapshot `yaml:"snapshots"`
}

// planPrune lists the snapshots that stay, which for state listed is all.
func (a snapshotArgs) planPrune(ctx context.Context, s server) (runner.Plan, error) {
	all := named(s.paths, a.Name, s.store.NodeName())
	var old []snapshot
	if a.State == "pruned" {
		name := cmp.Or(a.Name, "on-demand")
		all = named(s.paths, name, s.store.NodeName())
		now, clockErr := clock(ctx, s.Reader)
		own, err := withoutOthers(ctx, s, name, all)
		if err := cmp.Or(clockErr, err); err != nil {
			return runner.Plan{}, err
		}
		old = expired(own, *cmp.Or(a.Keep, new(1)), a.KeepFor, now)
	}
	values := &listValues{Host: s.Name()}
	plan := runner.Plan{Values: values}
	for _, file := range all {
		if !slices.Contains(old, file) {
			values.Snapshots = append(values.Snapshots, listedSnapshot{file.path, file.made.UTC().Format(time.RFC3339)})
			continue
		}
		plan.Add(steps.On(s.Name(), hostcmd.Change("delete "+file.path, "rm", "-f", "--", file.path)))
	}
	return plan, nil
}
