package kubeadm

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"example.com/runner/runner"
)

// The configuration holds a token, so it lives in memory, for root alone, and only while kubeadm
// runs. The lock waits for a kubeadm that an interrupted run left working.
const kubeadmScript = `exec 2>&1
exec 9>/run/runner-kubeadm.lock
flock 9 || exit
config=/run/runner-kubeadm.yaml
trap 'rm -f "$config" /etc/kubernetes/bootstrap-kubelet.conf' EXIT
trap 'exit 1' HUP INT TERM PIPE
(umask 077 && cat >"$config") || exit
umask 022
"$@" --config "$config"`

func (n *node) runKubeadm(ctx context.Context, h runner.Writer, documents []object, args ...string) error {
	config, err := render(documents...)
	if err != nil {
		return err
	}
	return runScript(ctx, h, kubeadmScript, config, n.args.Timeout, args)
}

// runScript shows each line that kubeadm prints as progress, and the last ones in its error.
func runScript(ctx context.Context, h runner.Writer, script, config string, timeout time.Duration, args []string) error {
	running, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	output := &tail{report: func(line string) { runner.Progress(ctx, "kubeadm %s", line) }}
	result, err := h.Exec(running, runner.Command{Script: script, Args: append([]string{binDir + "/kubeadm"}, args...),
		Stdin: strings.NewReader(config), Stdout: output})
	switch {
	case err != nil && running.Err() != nil && ctx.Err() == nil:
		return fmt.Errorf("kubeadm %s did not finish in %s:\n%s", args[0], timeout, output)
	case err == nil && result.Exit != 0:
		return fmt.Errorf("kubeadm %s failed:\n%s", args[0], output)
	}
	return err
}

const tailLines = 15

// tail keeps the end of an output, and reports each line that starts one of kubeadm's phases.
type tail struct {
	report  func(string)
	mutex   sync.Mutex
	lines   []string
	partial string
	phase   string
}

func (t *tail) Write(data []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	lines := strings.Split(t.partial+string(data), "\n")
	t.partial = lines[len(lines)-1]
	for _, line := range lines[:len(lines)-1] {
		if strings.TrimSpace(line) == "" {
			continue
		}
		t.lines = append(t.lines[max(0, len(t.lines)-tailLines+1):], line)
		if phase, _, closed := strings.Cut(line, "]"); closed && line[0] == '[' && phase != t.phase {
			t.phase = phase
			t.report(line)
		}
	}
	return len(data), nil
}

func (t *tail) String() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return "  " + strings.ReplaceAll(withoutTraceAdvice(strings.Join(t.lines, "\n")+"\n"+t.partial), "\n", "\n  ")
}
