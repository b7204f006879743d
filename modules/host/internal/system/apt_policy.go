package system

import (
	"context"
	"fmt"

	"example.com/runner/runner"
)

// ownPolicy is what policy-rc.d links to during a task. It comes first and goes last, so it marks unfinished work.
const ownPolicy = "/usr/sbin/policy-rc.d.runner"

const policyFunctions = `policy=/usr/sbin/policy-rc.d own=` + ownPolicy + ` kept=/usr/sbin/policy-rc.d.kept-by-runner
there() { [ -e "$1" ] || [ -L "$1" ]; }
restore() {
	if [ "$(readlink $policy)" = $own ]; then rm -f $policy || return; fi
	if there $kept; then
		if there $policy; then echo "$policy was replaced while the host's own was set aside as $kept; remove one of them" >&2; return 1; fi
		mv $kept $policy || return
	fi
	rm -f $own
}
`

// Our policy speaks only to this apt-get's children. If it is left behind, the host's own still decides.
const withPolicyScript = policyFunctions + `trap 'restore || exit' EXIT
trap 'exit 1' HUP INT TERM
cat >$own <<END && chmod 755 $own || exit
#!/bin/sh
[ -z "\$RUNNER_POLICY_RC_D" ] || exit "\$RUNNER_POLICY_RC_D"
[ ! -x $kept ] || exec $kept "\$@"
END
if there $policy; then mv $policy $kept || exit; fi
ln -s $own $policy && "$@"`

// withPolicy runs apt-get with a policy-rc.d that exits with answer, if there is one.
func withPolicy(aptGet runner.Command, answer *uint8) runner.Command {
	if answer == nil {
		return aptGet
	}
	aptGet.Script, aptGet.Env["RUNNER_POLICY_RC_D"] = withPolicyScript, fmt.Sprint(*answer)
	return aptGet
}

func restorePolicy() runner.Change {
	return runner.Change{Summary: "put back the host's own policy-rc.d", Apply: func(ctx context.Context, h runner.Writer) error {
		return h.Do(ctx, runner.Command{Script: policyFunctions + "restore"})
	}}
}
