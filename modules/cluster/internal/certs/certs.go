// Package certs reads a node's certificates: when they expire, and whose they are.
package certs

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"example.com/runner/modules/cluster/internal/batch"
	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/runner"
)

// Certificate is the first one in a file.
type Certificate struct {
	Path, Subject, Serial string
	Expires               time.Time
	IsCA                  bool
}

// Report is a node's certificates, the first to expire first.
type Report struct {
	Certificates []Certificate
	// Unreadable names the files that hold no certificate.
	Unreadable []string
}

// No key leaves the host. Each file is printed as its path and its certificates, each ended by a NUL.
const script = hostcmd.NeedRoot + `IFS=
# shellcheck disable=SC2068 # each argument is a pattern
for file in $@; do
	[ -f "$file" ] || continue
	case $file in
	*.conf)
		data=$(sed -n 's/^ *client-certificate-data: *//p' "$file") || exit
		[ -z "$data" ] || printf '%s\0%s\0' "$file" "$(printf '%s\n' "$data" | head -n 1 | base64 -d)" ;;
	*)
		printf '%s\0' "$file"; sed -n '/BEGIN CERTIFICATE/,/END CERTIFICATE/p' "$file" || exit; printf '\0' ;;
	esac
done`

// Read takes one round trip. The patterns are a node's CertificateFiles.
func Read(ctx context.Context, h runner.Reader, patterns []string) (Report, error) {
	printed, err := batch.Output(ctx, h, runner.Command{Script: script, Args: patterns})
	if err != nil {
		return Report{}, fmt.Errorf("read the certificates: %w", err)
	}
	return parse(printed), nil
}

func parse(printed string) (r Report) {
	for file := range slices.Chunk(strings.Split(printed, "\x00"), 2) {
		if len(file) < 2 {
			break
		}
		c := Leaf(file[1])
		if c == nil {
			r.Unreadable = append(r.Unreadable, file[0])
			continue
		}
		r.Certificates = append(r.Certificates, Certificate{file[0], c.Subject.CommonName, c.SerialNumber.Text(16), c.NotAfter, c.IsCA})
	}
	slices.SortFunc(r.Certificates, func(a, b Certificate) int { return cmp.Or(a.Expires.Compare(b.Expires), cmp.Compare(a.Path, b.Path)) })
	return r
}

// Due lists the CAs, or else the other certificates, that expire before a time.
func (r Report) Due(before time.Time, isCA bool) []Certificate {
	return slices.DeleteFunc(slices.Clone(r.Certificates), func(c Certificate) bool { return c.IsCA != isCA || !c.Expires.Before(before) })
}

// Describe says when the certificate expires, as seen at a time.
func (c Certificate) Describe(now time.Time) string {
	date := c.Expires.UTC().Format(time.DateOnly)
	if c.Expires.Before(now) {
		return fmt.Sprintf("%s expired on %s", c.Path, date)
	}
	return fmt.Sprintf("%s expires on %s, in %d days", c.Path, date, c.DaysLeft(now))
}

// DaysLeft is rounded down, so it is negative for a certificate that has expired.
func (c Certificate) DaysLeft(now time.Time) int {
	return int(math.Floor(float64(c.Expires.Unix()-now.Unix()) / (24 * 60 * 60)))
}
