package system

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/runner/modules/internal/lists"
	"example.com/runner/modules/internal/packages"
	"example.com/runner/runner"
)

// aptIndex has the host's clock and the time of the last refresh, in seconds; zero if there was none.
type aptIndex struct {
	now, refreshed int64
	// policyLeft says that a task with policy_rc_d was cut short.
	policyLeft bool
}

func (i aptIndex) due(asked bool, validFor time.Duration) bool {
	if validFor > 0 {
		return time.Duration(i.now-i.refreshed)*time.Second >= validFor
	}
	return asked
}

// Every refresh passes files through "partial". An image's emptied index does not count as fresh.
// The clock costs a process, so it is read only with an argument.
const indexTimesScript = `if [ -e ` + ownPolicy + ` ]; then echo policy; fi
cd /var/lib/apt 2>/dev/null || exit 0
if [ $# = 0 ]; then echo 0; else date +%s; fi
for list in lists/*_Packages*; do
	if [ -e "$list" ]; then stat -c %Y lists lists/partial periodic/update-success-stamp 2>/dev/null; fi
	break
done`

func parseIndexTimes(output string) aptIndex {
	var times []int64
	for field := range strings.FieldsSeq(output) {
		if seconds, err := strconv.ParseInt(field, 10, 64); err == nil {
			times = append(times, seconds)
		}
	}
	index := aptIndex{policyLeft: strings.HasPrefix(output, "policy")}
	if len(times) > 0 {
		index.now, index.refreshed = times[0], slices.Max(append(times[1:], 0))
	}
	return index
}

func readPackages(ctx context.Context, h runner.Reader, validFor time.Duration) (packages.Database, aptIndex, error) {
	times := runner.Command{Script: indexTimesScript}
	if validFor > 0 {
		times.Args = []string{"clock"}
	}
	results, err := h.ReadAll(ctx, packages.List(), times)
	if err != nil {
		return packages.Database{}, aptIndex{}, err
	}
	db, err := packages.Parse(results[0])
	return db, parseIndexTimes(results[1].Stdout), err
}

// apt gives each list its server's time, so an unchanged source leaves this unchanged.
const indexFilesScript = `stat -L -c '%n %s %Y' /var/lib/apt/lists/*_* 2>/dev/null`

// refreshIndex counts as a change only if that is all the task does, and the index differs.
func refreshIndex(tries int, alone bool, values *aptValues) runner.Change {
	return runner.Change{Summary: "refresh the package index", Passive: !alone, Opaque: alone, Apply: func(ctx context.Context, h runner.Writer) error {
		values.CacheUpdated = false
		before, err := h.Read(ctx, runner.Command{Script: indexFilesScript})
		if err != nil {
			return err
		}
		if err := packages.UpdateIndex(ctx, h, tries); err != nil {
			return err
		}
		after, err := h.ReadAll(ctx, runner.Command{Script: indexFilesScript}, runner.Command{Script: indexTimesScript})
		if err != nil {
			return err
		}
		values.CacheUpdated, values.CacheUpdateTime = true, parseIndexTimes(after[1].Stdout).refreshed
		if !alone || before.Stdout == after[0].Stdout {
			return runner.ErrUnchanged
		}
		return nil
	}}
}

func planAptClean(ctx context.Context, h runner.Reader, all, installs bool) ([]runner.Change, error) {
	verb, list := "autoclean", packages.Apt.Command("--simulate", "-oDir::Cache::pkgcache=", "-oDir::Cache::srcpkgcache=", "autoclean")
	if all {
		verb, list = "clean", runner.Command{Script: `for file in /var/cache/apt/archives/*.deb; do if [ -e "$file" ]; then echo "Del $file"; fi; done`}
	}
	doomed := func(ctx context.Context, h runner.Reader) (string, error) {
		result, err := h.Read(ctx, list)
		lines := keep(strings.Split(result.Stdout, "\n"), func(line string) bool { return strings.HasPrefix(line, "Del ") })
		return strings.ReplaceAll(lists.Lines(lines), "Del ", ""), errors.Join(err, runner.ExitError(list, result))
	}
	files, err := doomed(ctx, h)
	if err != nil || files == "" && !installs {
		return nil, err
	}
	// The task's other changes may download files, so look again when the time comes.
	return []runner.Change{{Summary: "delete downloaded package files", Path: "downloaded packages", Before: files,
		Apply: func(ctx context.Context, h runner.Writer) error {
			if files, err := doomed(ctx, h.Reader); err != nil {
				return err
			} else if files == "" {
				return runner.ErrUnchanged
			}
			return h.Do(ctx, packages.Apt.Command(verb))
		}}}, nil
}
