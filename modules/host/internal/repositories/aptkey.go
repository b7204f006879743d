package repositories

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"example.com/runner/modules/internal/download"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/steps"
	"example.com/runner/runner"
)

type aptKeyArgs struct {
	ID            string `yaml:"id" doc:"The key's fingerprint, or its last 16 or 8 digits. A key that the host has is not downloaded; one that is downloaded must match."`
	URL           string `yaml:"url" doc:"Where the host downloads the key from."`
	Data          string `yaml:"data" doc:"The armored key."`
	File          string `yaml:"file" doc:"The key's path on the host."`
	Keyserver     string `yaml:"keyserver" doc:"The server that the host asks for id, such as keyserver.ubuntu.com or hkps://keys.openpgp.org."`
	Keyring       string `yaml:"keyring" doc:"The one file to work on. By default all that apt trusts are searched, and a key goes into /etc/apt/trusted.gpg; on a host without apt-key, into trusted.gpg.d/apt-key.gpg."`
	State         string `yaml:"state" default:"present" choices:"present,absent" doc:"Whether the key is there."`
	ValidateCerts bool   `yaml:"validate_certs" default:"true" doc:"Check the certificate of an https address."`
}

func (a aptKeyArgs) Validate() error {
	switch sources := len(slices.DeleteFunc([]string{a.URL, a.Data, a.File, a.Keyserver}, func(given string) bool { return given == "" })); {
	case sources > 1:
		return errors.New("give only one of url, data, file and keyserver")
	case a.ID == "" && (sources == 0 || a.Keyserver != ""):
		return errors.New("give id, or the key in url, data or file")
	case a.ID != "" && !keyID.MatchString(plainHex(a.ID)):
		return runner.Hint(fmt.Errorf("id %q is not 8, 16 or 40 hexadecimal digits", a.ID), "quote it, or YAML may read it as a number")
	case a.URL != "" && !download.IsURL(a.URL):
		return runner.Hint(errors.New("url is no http or https address"), "give a path on the host as file")
	}
	return nil
}

// keyring is a file of keys on the host.
type keyring struct {
	path string
	file hostfs.Info
	keys []publicKey
}

// The first line is where a key goes. The apt releases that have no apt-key read no trusted.gpg.
const listKeyrings = `if command -v apt-key >/dev/null; then echo /etc/apt/trusted.gpg; else echo /etc/apt/trusted.gpg.d/apt-key.gpg; fi
[ -d /etc/apt ] || { echo 'the host has no apt' >&2; exit 1; }
for file in /etc/apt/trusted.gpg.d/*.gpg /etc/apt/trusted.gpg.d/*.asc; do
	if [ -f "$file" ]; then printf '%s\n' "$file"; fi
done`

// keyrings starts with the one that a new key goes into.
func (a aptKeyArgs) keyrings(ctx context.Context, h runner.Reader) ([]keyring, error) {
	paths := []string{a.Keyring}
	if a.Keyring == "" {
		list := runner.Command{Script: listKeyrings}
		result, err := h.Read(ctx, list)
		if err := cmp.Or(err, runner.ExitError(list, result)); err != nil {
			return nil, err
		}
		listed := strings.Split(strings.TrimSpace(result.Stdout), "\n")
		others := slices.DeleteFunc(listed[1:], func(path string) bool { return path == listed[0] })
		paths = append(listed[:1], slices.Sorted(slices.Values(others))...)
	}
	var queries []hostfs.Query
	for _, path := range paths {
		query := hostfs.Read(path)
		query.Expand = a.Keyring != ""
		queries = append(queries, query)
	}
	files, err := hostfs.Inspect(ctx, h, queries...)
	var rings []keyring
	for i, file := range files {
		keys, err := readKeyring(file.Content)
		if err != nil && i == 0 {
			return nil, fmt.Errorf("%s: %w", paths[i], err)
		} else if err != nil {
			h.Warn("%s is passed over: %v", paths[i], err)
		}
		if file.Via != nil {
			rings = append(rings, keyring{file.Via.Path, file, keys})
		} else {
			rings = append(rings, keyring{file.Path, file, keys})
		}
	}
	return rings, err
}

type aptKeyValues struct {
	ID      string   `yaml:"id"`
	KeyID   string   `yaml:"key_id"`
	FP      string   `yaml:"fp"`
	ShortID string   `yaml:"short_id"`
	Before  []string `yaml:"before"`
	After   []string `yaml:"after"`
}

func lastDigits(id string, count int) string { return strings.ToUpper(id[max(0, len(id)-count):]) }

// keyIDs lists the keys and subkeys, by as many digits as the task's own id has.
func keyIDs(rings []keyring, digits int) []string {
	ids := []string{}
	for _, ring := range rings {
		for _, key := range ring.keys {
			for _, fingerprint := range key.fingerprints {
				ids = append(ids, lastDigits(fingerprint, digits))
			}
		}
	}
	return ids
}

func holds(rings []keyring, id string) bool {
	return slices.ContainsFunc(rings, func(ring keyring) bool {
		return slices.ContainsFunc(ring.keys, func(key publicKey) bool { return key.has(id) })
	})
}

func planAptKey(ctx context.Context, h runner.Reader, a aptKeyArgs) (plan runner.Plan, err error) {
	rings, err := a.keyrings(ctx, h)
	if err != nil {
		return plan, err
	}
	var given []publicKey
	ids := []string{plainHex(a.ID)}
	if a.ID == "" || a.State == "present" && !holds(rings, a.ID) {
		if given, plan.Deferred, err = a.keys(ctx, h); plan.Deferred != nil || err != nil {
			return plan, err
		}
	}
	if a.ID == "" {
		ids = nil
		for _, key := range given {
			ids = append(ids, key.fingerprints[0])
		}
		a.ID = lastDigits(ids[0], 16)
	}
	id := strings.ToUpper(plainHex(a.ID))
	values := &aptKeyValues{ID: a.ID, KeyID: id, FP: lastDigits(id, 16), ShortID: lastDigits(id, 8), Before: keyIDs(rings, min(len(id), 16))}
	for i := range rings {
		ring, verb := &rings[i], "add the key "+id+" to "
		before := len(ring.keys)
		if a.State == "absent" {
			verb = "remove the key " + id + " from "
			ring.keys = slices.DeleteFunc(ring.keys, func(key publicKey) bool { return slices.ContainsFunc(ids, key.has) })
		} else if i == 0 {
			ring.keys = append(ring.keys, slices.DeleteFunc(given, func(key publicKey) bool { return holds(rings, key.fingerprints[0]) })...)
		}
		if len(ring.keys) != before {
			changes, err := ring.save(ctx, h)
			if err != nil {
				return plan, err
			}
			plan.Add(runner.Change{Summary: verb + ring.path, Apply: func(ctx context.Context, h runner.Writer) error {
				return steps.Apply(ctx, h, changes...)
			}})
		}
	}
	values.After, plan.Values = keyIDs(rings, min(len(id), 16)), values
	return plan, nil
}

// save replaces a link, whose target belongs to a package and may serve sources that name it.
func (k keyring) save(ctx context.Context, h runner.Reader) ([]runner.Change, error) {
	if len(k.keys) == 0 {
		return hostfs.Ensure(ctx, h, hostfs.Absent{Path: k.path})
	}
	text, err := writeKeyring(k.keys, strings.HasSuffix(k.path, ".asc"))
	if err != nil {
		return nil, err
	}
	mode := hostfs.Mode("0644")
	if k.file.Exists() {
		mode = hostfs.Octal(k.file.Perm)
	}
	return hostfs.Ensure(ctx, h, hostfs.TextFile(k.path, text, mode))
}

// keys gets what the task names. missing is a file that an earlier task may bring.
func (a aptKeyArgs) keys(ctx context.Context, h runner.Reader) (keys []publicKey, missing, err error) {
	text := a.Data
	switch {
	case a.File != "":
		query := hostfs.Read(a.File)
		query.Expand = true
		var file hostfs.Info
		if file, err = query.Ask(ctx, h); err == nil && !file.Exists() {
			return nil, fmt.Errorf("the key %s is not on the host", a.File), nil
		}
		text = file.Content
	case a.URL != "":
		text, err = download.Small(ctx, h, a.URL, a.ValidateCerts)
	case a.Keyserver != "":
		var address string
		if address, err = keyserverAddress(a.Keyserver, a.ID); err == nil {
			text, err = download.Small(ctx, h, address, a.ValidateCerts)
		}
	case a.Data == "":
		err = fmt.Errorf("apt lacks the key %s; to add it, give url, data, file or keyserver", a.ID)
	}
	if err != nil {
		return nil, nil, err
	}
	if keys, err = readKeys(text); err != nil {
		return nil, nil, fmt.Errorf("the key: %w", err)
	}
	named := slices.DeleteFunc(slices.Clone(keys), func(key publicKey) bool { return !key.provenBy(a.ID) })
	switch {
	case len(named) == 0:
		return nil, nil, fmt.Errorf("the key has the fingerprint %s, which is not the id %s", strings.ToUpper(keys[0].fingerprints[0]), a.ID)
	case a.Keyserver != "": // it is asked over plain HTTP, and may send anything besides
		return named, nil, nil
	}
	return keys, nil, nil
}

// keyserverAddress is where the HKP protocol has a key.
func keyserverAddress(server, id string) (string, error) {
	if !strings.Contains(server, "://") {
		server = "hkp://" + server
	}
	address, err := url.Parse(server)
	if err != nil {
		return "", errors.New("keyserver is neither a host's name nor a URL")
	}
	if address.Scheme == "hkp" {
		address.Host = net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "11371"))
	}
	address.Scheme, address.Path = strings.Replace(address.Scheme, "hkp", "http", 1), "/pks/lookup"
	address.RawQuery = "op=get&options=mr&search=0x" + strings.ToUpper(plainHex(id))
	return address.String(), nil
}
