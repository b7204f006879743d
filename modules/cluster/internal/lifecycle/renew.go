package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/runner/modules/cluster/internal/certs"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/modules/internal/units"
	"example.com/runner/runner"
)

type renewArgs struct {
	WithinDays *int          `yaml:"within_days" var:"renew_within_days"`
	Timeout    time.Duration `yaml:"timeout" var:"node_start_timeout"`
}

func planRenew(ctx context.Context, h runner.Reader, a renewArgs) (runner.Plan, error) {
	n, err := findNode(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	}
	if n.Role == "" {
		return runner.Plan{}, runner.Hint(errors.New("the host is no Kubernetes node"), "run site.yaml first, or leave the host out with --limit")
	}
	before, err := certs.Read(ctx, h, n.CertificateFiles)
	if err != nil {
		return runner.Plan{}, err
	}
	now := time.Now()
	values := new(describeCertificates(before, now))
	plan := runner.Plan{Values: values}
	renewal, needed := n.observed.Renewal()
	if !needed || (a.WithinDays != nil && len(before.Due(now.AddDate(0, 0, *a.WithinDays), false)) == 0) {
		return plan, nil
	}
	summary := "renew the certificates and restart " + renewal.Disrupts.Unit
	plan.Add(runner.Change{Summary: summary, Disrupts: renewal.Disrupts, Apply: func(ctx context.Context, h runner.Writer) error {
		if err := steps.Within(a.Timeout, renewal).Apply(ctx, h); err != nil {
			return units.WithJournal(ctx, h.Reader, n.Unit.Name, fmt.Errorf("renew the certificates: %w", err))
		}
		if err := n.await(ctx, h.Reader, a.Timeout); err != nil {
			return err
		}
		after, err := certs.Read(ctx, h.Reader, n.CertificateFiles)
		if err != nil {
			return err
		}
		*values = describeCertificates(after, time.Now())
		return checkRenewed(h.Reader, before, after)
	}})
	return plan, nil
}

func checkRenewed(h runner.Reader, before, after certs.Report) error {
	var kept []string
	renewed := false
	for _, c := range after.Certificates {
		switch {
		case c.IsCA || path.Base(c.Path) == "kubelet-client-current.pem":
		case slices.ContainsFunc(before.Certificates, func(old certs.Certificate) bool { return old.Path == c.Path && old.Serial == c.Serial }):
			kept = append(kept, c.Path)
		default:
			renewed = true
		}
	}
	if !renewed {
		return runner.Hint(errors.New("the node is back with the certificates that it had"), "if their CA's key is kept elsewhere, renew them there")
	}
	if len(kept) > 0 {
		h.Warn("these were not renewed: %s", strings.Join(kept, ", "))
	}
	return nil
}
