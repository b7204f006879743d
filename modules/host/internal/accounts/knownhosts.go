package accounts

import (
	"context"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh/knownhosts"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

type knownHostsArgs struct {
	Name     string  `yaml:"name" aliases:"host" required:"true" doc:"The host, as the file names it; [HOST]:PORT for another port than 22."`
	Key      *string `yaml:"key" doc:"Its line, as ssh-keyscan prints it. It replaces a key of the same type. Without it, state absent removes all."`
	State    string  `yaml:"state" default:"present" choices:"present,absent" doc:"Whether the file has it."`
	Path     string  `yaml:"path" default:"~/.ssh/known_hosts" doc:"The file."`
	HashHost bool    `yaml:"hash_host" doc:"Write the host's name as a hash."`
}

// knownHost is a line of known_hosts.
type knownHost struct{ marker, names, kind, data string }

func parseKnownHost(line string) (knownHost, bool) {
	words := strings.Fields(line)
	if len(words) > 0 && words[0][0] != '@' {
		words = slices.Insert(words, 0, "")
	}
	if len(words) < 4 || words[1][0] == '#' {
		return knownHost{}, false
	}
	return knownHost{words[0], words[1], words[2], words[3]}, true
}

// isFor takes a pattern such as *.example.com as a name, so that other hosts never lose their key.
func (k knownHost) isFor(name string) bool {
	hashed := strings.Split(k.names, "|")
	if len(hashed) != 4 {
		return slices.ContainsFunc(strings.Split(k.names, ","), func(listed string) bool { return strings.EqualFold(listed, name) })
	}
	salt, err := base64.StdEncoding.DecodeString(hashed[2])
	hash := hmac.New(sha1.New, salt)
	hash.Write([]byte(strings.ToLower(name)))
	return err == nil && base64.StdEncoding.EncodeToString(hash.Sum(nil)) == hashed[3]
}

func (a knownHostsArgs) line() string { return strings.TrimSpace(textOf(a.Key)) }

func (a knownHostsArgs) Validate() error {
	switch key, ok := parseKnownHost(a.line()); {
	case a.line() == "" && a.State == "present":
		return errors.New("state present needs a key")
	case a.line() != "" && (!ok || !key.isFor(a.Name)):
		return fmt.Errorf("key is not a line of known_hosts for %s", a.Name)
	}
	return hostcmd.CheckLines(a.line())
}

func (a knownHostsArgs) edit(text string) (edited string) {
	want, hasKey := parseKnownHost(a.line())
	pending := a.State == "present"
	for line := range strings.Lines(text) {
		switch have, ok := parseKnownHost(line); {
		case !ok || !have.isFor(a.Name) || have.marker != want.marker || hasKey && have.kind != want.kind:
			edited += line
		case a.State == "present" && have.data == want.data && a.HashHost && strings.EqualFold(have.names, a.Name):
			// The name is in the clear, so the line gives way to a hashed one.
		case a.State == "present" && have.data == want.data:
			edited, pending = edited+line, false
		case have.marker != "" && have.data != want.data: // a host can have many authorities and revoked keys
			edited += line
		}
	}
	if !pending {
		return edited
	}
	if a.HashHost {
		return hostfs.AppendLine(edited, strings.Replace(a.line(), want.names, knownhosts.HashHostname(strings.ToLower(a.Name)), 1))
	}
	return hostfs.AppendLine(edited, a.line())
}

func planKnownHosts(ctx context.Context, h runner.Reader, a knownHostsArgs) (runner.Plan, error) {
	query := hostfs.ReadToEdit(a.Path)
	query.Expand = true
	file, err := query.Ask(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	}
	changes, err := hostfs.Rewrite(file, a.edit)
	values := value.NewDict("name", a.Name, "key", value.From(a.Key), "state", a.State, "path", file.Path, "hash_host", a.HashHost)
	return hostfs.Described(values, file, changes), err
}
