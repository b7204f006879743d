package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"example.com/runner/cmd/runner/internal/project"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/report"
	"example.com/runner/internal/transport"
	"example.com/runner/runner"
)

func (p *program) initCommand() *cli.Command {
	return &cli.Command{
		Name:        "init",
		Usage:       "write a project that builds a cluster: site.yaml, inventory.yaml and roles",
		UsageText:   "runner init [DIR] [--distribution NAME] [--cni NAME] [--environments staging,production]",
		Description: "On a terminal it asks for the distribution, the hosts and the SSH user. It overwrites none of your files.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "distribution", Value: project.Distributions[0], Usage: "the Kubernetes `NAME`: " + strings.Join(project.Distributions, ", ")},
			&cli.StringFlag{Name: "cni", Value: "cilium", Usage: "the pod network's `NAME`: cilium, calico, builtin or none"},
			repeated("environments", "write an inventory in environments/ for each of `NAMES`"),
		},
		HideHelpCommand: true,
		Action:          p.initProject,
	}
}

func (p *program) initProject(c *cli.Context) error {
	if c.NArg() > 1 {
		return diag.Hint(fmt.Errorf("init takes one folder, not %d", c.NArg()), "quote a name that has spaces")
	}
	if err := errors.Join(oneOf(c, "distribution", project.Distributions...), oneOf(c, "cni", "cilium", "calico", "builtin", "none")); err != nil {
		return err
	}
	dir := cmp.Or(c.Args().First(), ".")
	environments, err := project.Environments(dir, tags(c, "environments"))
	if err != nil {
		return err
	}
	clusters := make([]project.Cluster, len(environments))
	for i, environment := range environments {
		clusters[i] = project.Cluster{Environment: environment, Distribution: c.String("distribution"), CNI: c.String("cni")}
		if _, err := os.Lstat(filepath.Join(dir, clusters[i].InventoryPath())); errors.Is(err, os.ErrNotExist) && isTerminal(os.Stdin) {
			if err := p.interview(c.Context, &clusters[i], !c.IsSet("distribution")); err != nil {
				return err
			}
		}
	}
	schemas, err := runner.Inspect(runner.Options{Modules: p.Modules}).Schemas()
	if err != nil {
		return err
	}
	written, kept, err := project.Write(dir, clusters...)
	if err == nil {
		err = project.WriteSchemas(dir, schemas)
	}
	if err != nil {
		return fmt.Errorf("write the project: %w", err)
	}
	_, err = fmt.Print(report.Printable(initSummary(dir, clusters[0], written, kept)))
	return err
}

func (p *program) interview(ctx context.Context, cluster *project.Cluster, askDistribution bool) error {
	if cluster.Environment != "" {
		fmt.Printf("The environment %s:\n", cluster.Environment)
	}
	if askDistribution {
		question := fmt.Sprintf("Distribution (%s; Enter for %s):", strings.Join(project.Distributions, ", "), cluster.Distribution)
		if err := p.insist(ctx, question, cluster.SetDistribution); err != nil {
			return err
		}
	}
	fmt.Println("List hosts with spaces between them, each as ADDRESS or NAME=ADDRESS.")
	err := p.insist(ctx, "Servers (1 or 3; Enter to fill them in later):", cluster.AddServers)
	if err == nil && len(cluster.Servers) > 0 {
		err = p.insist(ctx, "Agents (Enter for none):", cluster.AddAgents)
	}
	if err != nil {
		return err
	}
	usual := "ssh's choice"
	if me, err := user.Current(); err == nil {
		usual = me.Username + ", or what ~/.ssh/config says"
	}
	defer fmt.Println()
	return p.insist(ctx, "SSH user (Enter for "+usual+"):", cluster.SetUser)
}

// insist asks until accept takes the answer.
func (p *program) insist(ctx context.Context, question string, accept func(answer string) error) error {
	for {
		answer, err := p.console.ask(ctx, question, false)
		if err != nil {
			return err
		}
		if err = accept(answer); err == nil {
			return nil
		}
		report.Errors(os.Stderr, err, colorful(os.Stderr))
	}
}

func initSummary(dir string, cluster project.Cluster, written, kept []string) string {
	var b strings.Builder
	inventory := cluster.InventoryPath()
	if slices.Contains(written, inventory) {
		fmt.Fprintf(&b, "Wrote a project in %s (distribution: %s, cni: %s).\n", dir, cluster.Distribution, cluster.CNI)
	} else {
		fmt.Fprintf(&b, "Added %d of the project's files to %s. The %s there decides the distribution and the CNI.\n", len(written), dir, inventory)
	}
	if len(kept) > 0 {
		b.WriteString("These files were already there, and are left as they are:\n  " + strings.Join(kept, "\n  ") + "\n")
	}
	b.WriteString("\nNext:\n")
	if filepath.Clean(dir) != "." {
		fmt.Fprintf(&b, "  cd %s\n", transport.Quote(dir))
	}
	next := func(command, purpose string) {
		fmt.Fprintf(&b, "  %-*s  # %s\n", len("runner play site.yaml -i  --check")+len(inventory), command, purpose)
	}
	if len(cluster.Servers) == 0 && slices.Contains(written, inventory) {
		next("$EDITOR "+inventory, "add your hosts")
	}
	next("runner play site.yaml -i "+inventory+" --check", "see what would change")
	next("runner play site.yaml -i "+inventory, "build the cluster")
	return b.String()
}
