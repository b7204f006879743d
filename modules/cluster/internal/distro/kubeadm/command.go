package kubeadm

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math"
	"strings"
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
	printed, stdout := io.Pipe()
	followed := make(chan string)
	go func() { followed <- follow(printed, func(line string) { runner.Progress(ctx, "kubeadm %s", line) }) }()
	result, err := h.Exec(running, runner.Command{Script: script, Args: append([]string{binDir + "/kubeadm"}, args...),
		Stdin: strings.NewReader(config), Stdout: stdout})
	stdout.Close()
	switch output := <-followed; {
	case err != nil && running.Err() != nil && ctx.Err() == nil:
		return fmt.Errorf("kubeadm %s did not finish in %s:\n%s", args[0], timeout, output)
	case err == nil && result.Exit != 0:
		return fmt.Errorf("kubeadm %s failed:\n%s", args[0], output)
	}
	return err
}

const tailLines = 15

// follow reports each line that starts one of kubeadm's phases, and returns the end of the output.
func follow(output io.Reader, report func(string)) string {
	var last []string
	current, lines := "", bufio.NewScanner(output)
	for lines.Buffer(nil, math.MaxInt); lines.Scan(); {
		line := lines.Text()
		if withoutTraceAdvice(line) != "" {
			last = append(last[max(0, len(last)-tailLines+1):], line)
		}
		if phase, _, closed := strings.Cut(line, "]"); closed && line[0] == '[' && phase != current {
			current = phase
			report(line)
		}
	}
	return "  " + strings.Join(last, "\n  ")
}
