package runner_test

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"

	"example.com/runner/internal/event"
	"example.com/runner/runner"
	"example.com/runner/runner/playtest"
)

func TestOnlyTheTasksOwnHostCountsAsUnreachable(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener.Close()
	inventory := fmt.Sprintf("all:\n  hosts:\n    here: {ansible_connection: local}\n    gone: {ansible_host: 127.0.0.1, ansible_port: %d}\n",
		listener.Addr().(*net.TCPAddr).Port)
	for name, use := range map[string]func(context.Context, runner.Writer) error{
		"read": func(ctx context.Context, h runner.Writer) error { _, err := h.Output(ctx, "true"); return err },
		"as root": func(ctx context.Context, h runner.Writer) error {
			_, err := h.AsRoot().ReadAll(ctx, runner.Command{Script: ":"})
			return err
		},
		"dial": func(ctx context.Context, h runner.Writer) error {
			_, err := h.Dial(ctx, "tcp", "127.0.0.1:1")
			return err
		},
		"change": func(ctx context.Context, h runner.Writer) error { return h.Run(ctx, "true") },
	} {
		visit := runner.NewModule("visit", "", func(context.Context, runner.Reader, struct{}) (runner.Plan, error) {
			return runner.Plan{Changes: []runner.Change{{Summary: "visit", Passive: true, Apply: func(ctx context.Context, h runner.Writer) error {
				peer, err := h.Peer("gone")
				if err != nil {
					return err
				}
				return use(ctx, peer)
			}}}}, nil
		})
		p := playtest.New(t, inventory, visit)
		play := func(host, keywords string) runner.Event {
			return p.Run("- {hosts: " + host + ", gather_facts: false, tasks: [{visit: {}" + keywords + "}]}").Last()
		}
		if got := play("here", ""); got.Status != event.Failed || !strings.Contains(fmt.Sprint(got.Errors), "gone: ") {
			t.Errorf("%s on a peer: got %s, %v; want a failure that names it", name, got.Status, got.Errors)
		}
		for _, got := range []runner.Event{play("gone", ""), play("here", ", delegate_to: gone")} {
			if got.Status != event.Unreachable {
				t.Errorf("%s on the task's own host: got %s, %v", name, got.Status, got.Errors)
			}
		}
	}
}
