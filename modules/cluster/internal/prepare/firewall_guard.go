package prepare

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"example.com/runner/runner"
)

const (
	guardUnit   = "runner-firewall"
	guardFolder = "/run/runner-firewall"
)

// firewallJob is a change to a firewall, as shell text that the host runs by itself.
type firewallJob struct {
	kind firewallKind
	// settled means that the host already has it all.
	settled       bool
	before, after string
	// folder is the firewall's configuration. It is copied first and put back between stop and resume.
	folder, apply, stop, resume string
}

// The job outlives the connection, so nothing can come between the change and its undoing. Whoever
// makes the link "verdict" first decides: the operator's side to keep or undo, or the job's own deadline.
const guardScript = `cd ` + guardFolder + ` || exit
trap 'ln -s undo verdict' TERM
cp -a "$folder" saved 2>log || { ln -s failed outcome; exit; }
(set -e; apply) >log 2>&1
if [ $? = 0 ]; then
	ln -s applied outcome
	while [ ! -L verdict ] && [ $((tenths -= 2)) -gt 0 ]; do sleep 0.2; done
else
	ln -s failed outcome
fi
ln -s undo verdict 2>/dev/null
if [ "$(readlink verdict)" = undo ]; then
	stop
	find "$folder" -mindepth 1 -delete
	cp -a saved/. "$folder"
	resume
fi`

const endGuardScript = `[ -d ` + guardFolder + ` ] || exit 0
ln -s undo ` + guardFolder + `/verdict 2>/dev/null
while systemctl is-active --quiet ` + guardUnit + `; do sleep 0.2; done
rm -rf ` + guardFolder + `
`

const startGuardScript = `mkdir -m 700 ` + guardFolder + ` && cat >` + guardFolder + `/job || exit
systemd-run --quiet --collect --unit=` + guardUnit + ` --setenv=LC_ALL=C /bin/sh -c '. ` + guardFolder + `/job'`

const awaitGuardScript = `cd ` + guardFolder + ` || exit
while [ ! -L outcome ] && systemctl is-active --quiet ` + guardUnit + `; do sleep 0.2; done
[ "$(readlink outcome)" = applied ] || { cat log >&2; exit 1; }`

func (j firewallJob) script(undoAfter time.Duration) string {
	return fmt.Sprintf("folder=%s tenths=%d\napply() {\n%s\n}\nstop() {\n%s\n}\nresume() {\n%s\n}\n%s\n",
		j.folder, int(undoAfter.Seconds()*10), j.apply, j.stop, j.resume, guardScript)
}

func (j firewallJob) change(undoAfter time.Duration) runner.Change {
	return runner.Change{Summary: "set up " + string(j.kind) + ", and confirm it by a fresh login", Path: string(j.kind), Before: j.before, After: j.after,
		Apply: func(ctx context.Context, h runner.Writer) error {
			if err := h.Do(ctx, runner.Command{Script: endGuardScript}); err != nil {
				return err
			}
			runner.Progress(ctx, "setting up %s", j.kind)
			if err := h.Do(ctx, runner.Command{Script: startGuardScript, Stdin: strings.NewReader(j.script(undoAfter))}); err != nil {
				return err
			}
			err := confirm(ctx, h, undoAfter)
			// After a confirmation this only tidies up.
			ending, cancel := context.WithTimeout(ctx, undoAfter+time.Minute)
			defer cancel()
			endErr := h.Do(ending, runner.Command{Script: endGuardScript})
			switch {
			case err == nil:
				return endErr
			case endErr == nil:
				return runner.Hint(fmt.Errorf("the change to %s was undone: %s", j.kind, err.Error()),
					"see journalctl -u %s on the host; a port that logins need belongs in firewall_ports", guardUnit)
			}
			return runner.Hint(fmt.Errorf("the change to %s was not confirmed: %w", j.kind, err), "the host undoes it by itself within %s", undoAfter)
		}}
}

func confirm(ctx context.Context, h runner.Writer, undoAfter time.Duration) error {
	if err := h.Do(ctx, runner.Command{Script: awaitGuardScript}); err != nil {
		return err
	}
	runner.Progress(ctx, "logging in afresh through the firewall")
	login, cancel := context.WithTimeout(ctx, undoAfter)
	defer cancel()
	if err := h.FreshLogin(login); err != nil {
		return fmt.Errorf("a fresh login failed: %w", err)
	}
	result, err := h.Exec(ctx, runner.Command{Args: []string{"ln", "-s", "keep", guardFolder + "/verdict"}})
	if err == nil && result.Exit != 0 {
		err = errors.New("the fresh login came too late")
	}
	return err
}
