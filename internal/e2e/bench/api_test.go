package bench

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"example.com/runner/internal/testing/lab"
	"example.com/runner/inventory"
	"example.com/runner/modules/host"
	"example.com/runner/runner"
)

// viaAPI, as the only argument, makes this test binary a program that embeds runner.
const viaAPI = "embed"

func TestMain(m *testing.M) {
	if len(os.Args) != 2 || os.Args[1] != viaAPI {
		lab.Main(m)
		return
	}
	status, err := embed()
	if err != nil {
		fmt.Println(err)
		status = 1
	}
	os.Exit(status)
}

func embed() (status int, err error) {
	type greetArgs struct {
		Name string `yaml:"name" required:"true"`
	}
	greet := runner.NewModule("greet", "Greets.", func(_ context.Context, h runner.Reader, a greetArgs) (runner.Plan, error) {
		return runner.Plan{Values: map[string]string{"greeting": h.Name() + " greets " + a.Name}}, nil
	})
	hosts, err := inventory.Load("hosts")
	if err != nil {
		return 0, err
	}
	summary, err := runner.Run(context.Background(), runner.Options{Playbooks: []string{"site.yaml"}, Inventory: hosts,
		Modules: append(host.Modules(), greet), Events: func(e runner.Event) { fmt.Println(e.Host, e.Status) }})
	return summary.ExitStatus, err
}

func embedding(b *testing.B, p *lab.Project) *exec.Cmd {
	self, err := os.Executable()
	if err != nil {
		b.Fatal(err)
	}
	command := exec.Command(self, viaAPI)
	command.Dir = p.Dir
	return command
}
