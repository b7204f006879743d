// Package snapshots saves, lists, prunes and schedules snapshots of etcd.
package snapshots

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{
		runner.NewModule("etcd_snapshot", "Save, list, prune or schedule snapshots of etcd on a server.", planSnapshot).Returning(snapshotValues{}, listValues{}),
	}
}

type snapshotArgs struct {
	State   string        `yaml:"state" default:"saved" choices:"saved,listed,pruned,scheduled,unscheduled" doc:"Save one; only return snapshots, newest first; delete old ones; or set or remove a timer that saves and prunes."`
	Name    string        `yaml:"name" doc:"The start of the file's name. The node and the time follow it. Default: on-demand; for the timer, scheduled; for a list, any."`
	Keep    *int          `yaml:"keep" doc:"For pruned: the newest so many stay."`
	KeepFor time.Duration `yaml:"keep_for" doc:"For pruned and scheduled: those younger than this stay, and so does the newest. Default for the timer: the variable snapshot_keep_for."`
	Every   time.Duration `yaml:"every" var:"snapshot_every"`
	MaxAge  time.Duration `yaml:"max_age" doc:"Save nothing if a snapshot of this name is younger than this. Default: always save."`
	Servers []string      `yaml:"servers" doc:"The inventory hosts to try, in order; the first whose etcd answers saves. Default: the task's host."`
	DataDir string        `yaml:"data_dir" doc:"The data folder of k3s or RKE2, if it is not the usual one."`
	Timeout time.Duration `yaml:"timeout" default:"10m" doc:"How long saving may take."`
}

var snapshotName = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]*$`)

func (a snapshotArgs) Validate() error {
	switch {
	case a.Name != "" && !snapshotName.MatchString(a.Name):
		return fmt.Errorf("name %q must be lower-case letters, digits, dots and dashes, and start with a letter or digit", a.Name)
	case a.Keep != nil && (*a.Keep < 1 || a.State != "pruned"):
		return errors.New("keep is for state pruned, and must be 1 or more")
	case a.KeepFor < 0 || a.KeepFor > 0 && a.State != "pruned" && a.State != "scheduled":
		return errors.New("keep_for is for the states pruned and scheduled, and must be more than zero")
	case a.State == "pruned" && a.Keep == nil && a.KeepFor == 0:
		return errors.New("state pruned needs keep or keep_for")
	case a.MaxAge != 0 && a.State != "saved":
		return errors.New("max_age is for state saved")
	case len(a.Servers) > 0 && strings.HasSuffix(a.State, "scheduled"):
		return errors.New("the timer is set on the task's own host, so leave servers out")
	case a.Every <= 0 || a.Every%time.Hour != 0 || 24*time.Hour%a.Every != 0:
		return errors.New("every must be 1h, 2h, 3h, 4h, 6h, 8h, 12h or 24h")
	}
	return nil
}

type snapshotValues struct {
	Host string `yaml:"host"`
	Path string `yaml:"path"`
}

// startTimeout lets a server come up that an interrupted run has just restarted.
const startTimeout = 90 * time.Second

func (a snapshotArgs) openStore(ctx context.Context, server runner.Reader) (cluster.SnapshotStore, error) {
	node, err := cluster.Observe(ctx, server)
	if err != nil {
		return nil, err
	} else if node == nil || node.Info().Role != cluster.Server {
		return nil, errors.New("it is no Kubernetes server")
	}
	if !node.Info().Active {
		return nil, errors.New("its service is stopped")
	}
	return node.Snapshots(ctx, server, a.DataDir)
}

// server is one that can save a snapshot, with the paths of those that it has.
type server struct {
	runner.Reader
	store cluster.SnapshotStore
	paths []string
}

// pick finds the first server that can save. It waits only while one may be starting.
func (a snapshotArgs) pick(ctx context.Context, h runner.Reader) (s server, err error) {
	names := a.Servers
	if len(names) == 0 {
		names = []string{h.Name()}
	}
	err = runner.Until(ctx, min(startTimeout, a.Timeout), "a server that can save a snapshot", func(ctx context.Context) error {
		var failures []string
		starting := false
		for _, name := range names {
			if s.Reader, err = h.Peer(name); err != nil {
				return runner.Permanent(err)
			}
			if s.store, err = a.openStore(ctx, s.Reader); err == nil {
				s.paths, err = s.store.List(ctx, s.Reader)
				starting = starting || !errors.Is(err, cluster.ErrNoEtcd)
			}
			if err == nil {
				return nil
			}
			failures = append(failures, name+": "+err.Error())
		}
		failure := errors.New(strings.Join(failures, "; "))
		if starting {
			return failure
		}
		return runner.Permanent(failure)
	})
	return s, runner.Hint(err, "start a server first; to upgrade without a snapshot, set upgrade_snapshot to false")
}

func planSnapshot(ctx context.Context, h runner.Reader, a snapshotArgs) (runner.Plan, error) {
	if a.State == "unscheduled" {
		return planUnscheduled(ctx, h)
	}
	s, err := a.pick(ctx, h)
	switch {
	case err != nil:
		return runner.Plan{}, err
	case a.State == "scheduled":
		return a.planSchedule(ctx, h, s)
	case a.State == "saved":
		return a.planSave(ctx, s)
	}
	return a.planPrune(ctx, s)
}

func (a snapshotArgs) planSave(ctx context.Context, s server) (runner.Plan, error) {
	a.Name = cmp.Or(a.Name, "on-demand")
	values := &snapshotValues{Host: s.Name()}
	if a.MaxAge > 0 {
		newest := cmp.Or(named(s.paths, a.Name, s.store.NodeName())...)
		if now, err := clock(ctx, s.Reader); err != nil || now.Sub(newest.made).Abs() < a.MaxAge {
			values.Path = newest.path
			return runner.Plan{Values: values}, err
		}
	}
	save := runner.Change{Summary: fmt.Sprintf("save the etcd snapshot %s on %s", a.Name, s.Name()), Apply: func(ctx context.Context, h runner.Writer) (err error) {
		values.Path, err = a.save(ctx, h, s.store)
		return err
	}}
	return runner.Plan{Values: values, Changes: []runner.Change{steps.Within(a.Timeout, steps.On(s.Name(), save))}}, nil
}

// save returns the path of the new snapshot.
func (a snapshotArgs) save(ctx context.Context, server runner.Writer, s cluster.SnapshotStore) (string, error) {
	began, err := clock(ctx, server.Reader)
	if err != nil {
		return "", err
	}
	if err := s.Save(ctx, server, a.Name); err != nil {
		return "", err
	}
	paths, err := s.List(ctx, server.Reader)
	if err != nil {
		return "", err
	}
	// By its time, since a server without a kubelet has no certificate that would tell its node's name.
	saved := cmp.Or(slices.DeleteFunc(named(paths, "", ""), func(found snapshot) bool {
		return !strings.HasPrefix(path.Base(found.path), a.Name+"-") || found.made.After(began.Add(a.Timeout))
	})...)
	if saved.made.Before(began) {
		return "", fmt.Errorf("%s does not list the snapshot that it has just saved", server.Name())
	}
	if !s.Shared() {
		return saved.path, nil
	}
	return saved.path, noteSaved(ctx, server, a.Name, saved.path, paths)
}

// clock is the server's, which also names its snapshots.
func clock(ctx context.Context, server runner.Reader) (time.Time, error) {
	text, err := server.Output(ctx, "date", "+%s")
	if err != nil {
		return time.Time{}, err
	}
	seconds, err := strconv.ParseInt(text, 10, 64)
	return time.Unix(seconds, 0), err
}
