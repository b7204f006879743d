package repositories

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/download"
	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

type deb822Args struct {
	State               string      `yaml:"state" default:"present" choices:"present,absent" doc:"Whether the file and its downloaded key exist."`
	Mode                hostfs.Mode `yaml:"mode" default:"0644" doc:"The file's permissions."`
	InstallPythonDebian bool        `yaml:"install_python_debian" doc:"Makes no difference: Python is not used."`
	deb822Fields
}

// deb822Fields are in the order that the file has them.
type deb822Fields struct {
	AllowDowngradeToInsecure *bool    `yaml:"allow_downgrade_to_insecure" doc:"Accept a source that was signed before and no longer is."`
	AllowInsecure            *bool    `yaml:"allow_insecure" doc:"Accept an unsigned source."`
	AllowWeak                *bool    `yaml:"allow_weak" doc:"Accept a weak signature."`
	Architectures            []string `yaml:"architectures" doc:"The architectures to download."`
	ByHash                   *bool    `yaml:"by_hash" doc:"Download indexes by their hashes."`
	CheckDate                *bool    `yaml:"check_date" doc:"Refuse a release from the future."`
	CheckValidUntil          *bool    `yaml:"check_valid_until" doc:"Refuse a release that has expired."`
	Components               []string `yaml:"components" doc:"The components, such as main."`
	DateMaxFuture            *int     `yaml:"date_max_future" doc:"How many seconds in the future a release may be."`
	Enabled                  *bool    `yaml:"enabled" doc:"Whether apt uses the source."`
	InreleasePath            *string  `yaml:"inrelease_path" doc:"Where the InRelease file is."`
	Languages                []string `yaml:"languages" doc:"The translations to download."`
	Name                     string   `yaml:"name" required:"true" doc:"The source's name, from which the file's is made."`
	Pdiffs                   *bool    `yaml:"pdiffs" doc:"Update indexes by patches."`
	SignedBy                 *string  `yaml:"signed_by" doc:"A URL that the host downloads the key from, the key's path on the host, its fingerprint, or the armored key."`
	Suites                   []string `yaml:"suites" doc:"The suites, such as bookworm; or a folder that ends in /."`
	Targets                  []string `yaml:"targets" doc:"The kinds of index to download."`
	Trusted                  *bool    `yaml:"trusted" doc:"Trust the source whatever its signature."`
	Types                    []string `yaml:"types" default:"deb" choices:"deb,deb-src" doc:"The kinds of package."`
	URIs                     []string `yaml:"uris" doc:"The source's addresses."`
}

var (
	blanks    = regexp.MustCompile(`\s+`)
	notInSlug = regexp.MustCompile(`[^a-z0-9-]+`)
)

func (a deb822Args) slug() string {
	return notInSlug.ReplaceAllString(blanks.ReplaceAllString(strings.ToLower(a.Name), "-"), "")
}

func (a deb822Args) Validate() error {
	switch {
	case a.slug() == "":
		return fmt.Errorf("name %q has no letter or digit", a.Name)
	case a.State == "present" && (len(a.URIs) == 0 || len(a.Suites) == 0):
		return errors.New("a source needs uris and suites; without them apt stops working")
	}
	a.SignedBy = nil
	return hostcmd.CheckLines(texts(value.From(a.deb822Fields))...)
}

// texts are the scalars in a value.
func texts(v any) (all []string) {
	switch v := v.(type) {
	case nil:
	case *runner.Dict:
		for _, item := range v.All() {
			all = append(all, texts(item)...)
		}
	case []any:
		for _, item := range v {
			all = append(all, texts(item)...)
		}
	default:
		all = append(all, value.Text(v))
	}
	return all
}

func (f deb822Fields) String() (stanza string) {
	for name, v := range value.From(f).(*runner.Dict).All() {
		text := strings.Join(texts(v), " ")
		if on, isBool := v.(bool); isBool {
			text = map[bool]string{true: "yes", false: "no"}[on]
		}
		if lines := value.Lines(strings.TrimSpace(text)); len(lines) > 1 {
			text = ""
			for _, line := range lines {
				if line = strings.TrimSpace(line); line == "" {
					line = "." // a blank line would end the stanza
				}
				text += "\n    " + line
			}
		} else if text != "" {
			text = " " + strings.TrimSpace(text)
		}
		if text != "" {
			stanza += fieldName(value.Text(name)) + ":" + text + "\n"
		}
	}
	return stanza
}

func fieldName(argument string) string {
	if special := map[string]string{"name": "X-Repolib-Name", "uris": "URIs"}[argument]; special != "" {
		return special
	}
	words := strings.Split(argument, "_")
	for i, word := range words {
		words[i] = strings.ToUpper(word[:1]) + word[1:]
	}
	return strings.Join(words, "-")
}

const armoredKey = "-----BEGIN PGP PUBLIC KEY BLOCK-----"

// keyFolder is made if it is missing. One that exists keeps its mode.
type keyFolder struct{ hostfs.Dir }

func (f keyFolder) Changes(info hostfs.Info) ([]runner.Change, error) {
	if info.Exists() {
		f.Mode = ""
	}
	return f.Dir.Changes(info)
}

func planDeb822(ctx context.Context, h runner.Reader, a deb822Args) (runner.Plan, error) {
	dest, keyStem := sourcesFolder+a.slug()+".sources", "/etc/apt/keyrings/"+a.slug()
	values := value.NewDict("dest", dest, "repo", nil, "key_filename", nil)
	var wants []hostfs.Want
	if a.State == "present" && a.SignedBy != nil && download.IsURL(*a.SignedBy) {
		key, err := download.Small(ctx, h, *a.SignedBy, true)
		if err == nil {
			_, err = fingerprints(key)
		}
		if err != nil {
			return runner.Plan{}, fmt.Errorf("signed_by: %w", err)
		}
		keyFile := keyStem + map[bool]string{true: ".asc", false: ".gpg"}[strings.Contains(key, armoredKey)]
		wants, a.SignedBy = []hostfs.Want{keyFolder{hostfs.Folder("/etc/apt/keyrings", "0755")}, hostfs.TextFile(keyFile, key, "0644")}, &keyFile
		values.Set("key_filename", keyFile)
	}
	if a.State == "present" {
		wants = append(wants, hostfs.TextFile(dest, a.String(), a.Mode))
		values.Set("repo", a.String())
	} else {
		wants = []hostfs.Want{hostfs.Absent{Path: keyStem + ".asc"}, hostfs.Absent{Path: keyStem + ".gpg"}, hostfs.Absent{Path: dest}}
	}
	changes, infos, err := hostfs.EnsureAndInspect(ctx, h, wants...)
	if err != nil {
		return runner.Plan{}, err
	}
	return hostfs.Described(values, infos[len(infos)-1], changes), nil
}
