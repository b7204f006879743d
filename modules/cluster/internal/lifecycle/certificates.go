package lifecycle

import (
	"context"
	"time"

	"example.com/runner/modules/cluster/internal/certs"
	"example.com/runner/runner"
)

type certificateInfoArgs struct {
	WarnDays int `yaml:"warn_days" var:"certificate_warn_days"`
}

type certificateValues struct {
	Path     string `yaml:"path"`
	Subject  string `yaml:"subject"`
	Expires  string `yaml:"expires"`
	DaysLeft int    `yaml:"days_left"`
	IsCA     bool   `yaml:"authority"`
}

type certificateInfoValues struct {
	// Certificates has the first to expire first, and Summary describes that one.
	Certificates []certificateValues `yaml:"certificates"`
	Summary      string              `yaml:"summary"`
}

func describeCertificates(report certs.Report, now time.Time) (values certificateInfoValues) {
	for i, c := range report.Certificates {
		if i == 0 {
			values.Summary = c.Describe(now)
		}
		values.Certificates = append(values.Certificates, certificateValues{c.Path, c.Subject, c.Expires.UTC().Format(time.RFC3339), c.DaysLeft(now), c.IsCA})
	}
	return values
}

// An expired certificate is no error, since the run may be what fixes it.
func planCertificateInfo(ctx context.Context, h runner.Reader, a certificateInfoArgs) (runner.Plan, error) {
	n, err := findNode(ctx, h)
	if err != nil || n.Role == "" {
		return runner.Plan{Values: certificateInfoValues{}}, err
	}
	report, err := certs.Read(ctx, h, n.CertificateFiles)
	now := time.Now()
	for _, path := range report.Unreadable {
		h.Warn("%s holds no certificate, so its expiry is unchecked", path)
	}
	soon := now.AddDate(0, 0, a.WarnDays)
	if due := report.Due(soon, false); len(due) > 0 {
		h.Warn("%s (certificates due: %d); run rotate-certs.yaml", due[0].Describe(now), len(due))
	}
	if due := report.Due(soon, true); len(due) > 0 {
		h.Warn("the CA %s; rotate-certs.yaml does not renew CAs", due[0].Describe(now))
	}
	return runner.Plan{Values: describeCertificates(report, now)}, err
}
