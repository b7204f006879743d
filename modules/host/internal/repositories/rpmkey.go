package repositories

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/runner/modules/internal/download"
	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

type rpmKeyArgs struct {
	Key           string   `yaml:"key" required:"true" doc:"A URL that the host downloads the key from, its path on the host, or, to remove it, its id."`
	State         string   `yaml:"state" default:"present" choices:"present,absent" doc:"Whether rpm trusts it."`
	Fingerprint   []string `yaml:"fingerprint" doc:"The fingerprints to accept. Every key in the file must have one of them."`
	ValidateCerts bool     `yaml:"validate_certs" default:"true" doc:"Check the certificate of an https URL."`
}

// An import that is given a file also works with the versions of rpm that cannot read a pipe.
const importScript = `file=$(mktemp) || exit
cat >"$file" && rpm --import "$file"; status=$?
rm -f -- "$file"; exit $status`

func planRPMKey(ctx context.Context, h runner.Reader, a rpmKeyArgs) (plan runner.Plan, err error) {
	list := hostcmd.Line{"rpm", "-qa", "--qf", `%{VERSION} %{NAME}-%{VERSION}-%{RELEASE}\n`, "gpg-pubkey"}.Command()
	query := hostfs.Read(a.Key)
	results, err := h.ReadAll(ctx, list, query.Command())
	if err != nil {
		return plan, err
	}
	if results[0].Exit == hostcmd.NotInstalled {
		return hostcmd.Lacking("rpm"), nil
	}
	file, err := query.Parse(results[1])
	if download.IsURL(a.Key) {
		file.Content, err = download.Small(ctx, h, a.Key, a.ValidateCerts)
	} else if err == nil && !file.Exists() && !keyID.MatchString(a.Key) {
		return runner.Plan{Deferred: fmt.Errorf("the key %s is not on the host", a.Key)}, nil
	}
	if err := cmp.Or(err, runner.ExitError(list, results[0])); err != nil {
		return plan, err
	}
	ids, err := a.ids(file.Content)
	if err != nil {
		return plan, err
	}
	for _, id := range ids {
		imported := importedAs(results[0].Stdout, id)
		switch {
		case a.State == "absent" && imported != "":
			plan.Add(hostcmd.Change("remove the key "+id, "rpm", "--erase", "--allmatches", imported))
		case a.State == "present" && imported == "" && file.Content == "":
			return plan, fmt.Errorf("rpm lacks the key %s; to import it, give its URL or path", id)
		case a.State == "present" && imported == "":
			plan.Add(runner.Change{Summary: "import the key " + strings.Join(ids, ", "), Apply: func(ctx context.Context, h runner.Writer) error {
				return h.Do(ctx, runner.Command{Script: importScript, Stdin: strings.NewReader(file.Content)})
			}})
			return plan, nil
		}
	}
	return plan, nil
}

func (a rpmKeyArgs) ids(content string) ([]string, error) {
	if content == "" && keyID.MatchString(a.Key) {
		return []string{plainHex(a.Key)}, nil
	}
	ids, err := fingerprints(content)
	if err != nil {
		return nil, fmt.Errorf("key: %w", err)
	}
	for _, id := range ids {
		if len(a.Fingerprint) > 0 && !slices.ContainsFunc(a.Fingerprint, func(given string) bool { return plainHex(given) == id }) {
			return nil, fmt.Errorf("the key has the fingerprint %s, which was not given", id)
		}
	}
	return ids, nil
}

// importedAs names the key's entry in rpm's list, whose version is the end of the fingerprint.
func importedAs(list, id string) string {
	for line := range strings.Lines(list) {
		if row := strings.Fields(line); len(row) == 2 && (strings.HasSuffix(id, row[0]) || strings.HasSuffix(row[0], id)) {
			return row[1]
		}
	}
	return ""
}
