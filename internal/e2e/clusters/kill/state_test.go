package kill

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/internal/testing/standin"
)

// cluster is one server and one agent.
type cluster struct {
	*lab.Lab
	*lab.Project
}

func blankHosts(t *testing.T) *cluster {
	t.Helper()
	l := lab.New(t, 2)
	for _, h := range l.Hosts {
		h.Run(t, "touch /run/test-began")
	}
	return &cluster{l, l.Init(t, "")}
}

func (c *cluster) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	return standin.Kubectl(t, c.Hosts[0], args...)
}

// awaitRevision puts a kill inside Helm's work, unless that is over before it is seen.
func (c *cluster) awaitRevision(t *testing.T) {
	t.Helper()
	c.Hosts[0].Try(t, `timeout 15 k3s kubectl get secrets --namespace=kube-system --watch --output=name --cache-dir=/run/kubectl \
		--selector='owner=helm,status in (pending-install,pending-upgrade)' >/run/revisions &
		until [ -s /run/revisions ] || ! kill -0 $!; do sleep 0.02; done
		kill $! || true; rm /run/revisions`)
}

// authorities lists those that kubelets have been started with.
func (c *cluster) authorities(t *testing.T) (all []string) {
	t.Helper()
	for _, h := range c.Hosts {
		all = append(all, strings.Fields(h.Run(t, `file=/var/lib/rancher/k3s/agent/server-ca.crt
			[ ! -s $file ] || sha256sum <$file | cut -d ' ' -f 1`))...)
	}
	return slices.Compact(all)
}

// hostState lists what was written since the host booted, with a digest unless it holds random
// secrets. Then, for each service: what it runs, and which of its files changed after it started.
const hostState = `find /etc /usr/local /opt /tmp /var/tmp /root /home /var/lib/runner /var/lib/rancher \
	\( -path '*/db/etcd' -o -path '*/systemd-private-*' \) -prune -o \
	\( ! -type d -o -name '.runner*' \) -newer /run/test-began -print 2>/dev/null |
	sort | while read -r file; do
		case $file in
		/var/lib/rancher/* | */k3s.yaml | */password)
			digest=$([ -s "$file" ] && echo filled || echo empty) ;;
		/var/lib/runner/snapshots/*) digest=$(sed -E 's/-[0-9]{9,}/-TIME/' "$file" | cksum) ;;
		*) if [ "$(stat -Lc %s "$file")" -gt 100000 ]; then digest=$(cksum <"$file")
			else digest=$(sed -e "s/$1/NET./g" -e '/token/d' "$file" | cksum); fi ;;
		esac
		echo "$(stat -c '%a %U %N' "$file") $digest"
	done
for unit in k3s k3s-agent; do
	pid=$(systemctl show --value -p MainPID $unit)
	[ "$pid" != 0 ] || continue
	echo "$unit is $(systemctl is-enabled $unit) and runs $(readlink /proc/$pid/exe): $(/proc/$pid/exe --version | head -n 1)"
	find /etc/rancher/k3s/config.yaml $(systemctl show --value -p FragmentPath,DropInPaths $unit) \
		-newermt "$(systemctl show --value --timestamp=us+utc -p ExecMainStartTimestamp $unit)" -printf "$unit started before %p was written\n"
done`

var timestamp = regexp.MustCompile(`-\d{9,}`)

// state is what two clusters that were built alike have in common, as lines.
func (c *cluster) state(t *testing.T) []string {
	t.Helper()
	state := []string{
		"nodes: " + c.kubectl(t, "get", "nodes", `--output=jsonpath={range .items[*]}{.metadata.name} {.status.nodeInfo.kubeletVersion} `+
			`{.status.conditions[?(@.type=="Ready")].status} {.spec.unschedulable} {.metadata.annotations.runner/cordoned-by} {.metadata.annotations.runner/turn} {.metadata.labels}; {end}`),
		"revisions in force: " + c.kubectl(t, "get", "secrets", "-A", "--selector=owner=helm,status notin (superseded,failed)", "--output=jsonpath={..labels.status}"),
		"workloads: " + c.kubectl(t, "get", "daemonsets,deployments", "-A", "--output=jsonpath={.items[*].metadata.name} {..containers[*].image}"),
	}
	for _, h := range c.Hosts {
		for line := range strings.SplitSeq(h.Run(t, hostState, strings.TrimSuffix(c.Address, "1")), "\n") {
			state = append(state, h.Name+": "+timestamp.ReplaceAllString(line, "-TIME"))
		}
	}
	return state
}

func (c *cluster) wantState(t *testing.T, want []string) {
	t.Helper()
	surplus := map[string]int{}
	for _, line := range c.state(t) {
		surplus[line]++
	}
	for _, line := range want {
		surplus[line]--
	}
	for line, count := range surplus {
		if count != 0 {
			t.Errorf("compared with an uninterrupted run: %+d %s", count, line)
		}
	}
}
