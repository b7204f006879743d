package repositories

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/modules/host/internal/ini"
	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

type yumRepositoryArgs struct {
	Name     string `yaml:"name" required:"true" doc:"The repository's id."`
	State    string `yaml:"state" default:"present" choices:"present,absent" doc:"Whether the file has it. A file with no repository left is removed."`
	File     string `yaml:"file" doc:"The file, without .repo. Default: the id."`
	ReposDir string `yaml:"reposdir" default:"/etc/yum.repos.d" doc:"The file's folder."`
	hostfs.Attrs
	yumOptions
}

// yumOptions are named as in the file, but for description.
type yumOptions struct {
	Description       string   `yaml:"description" doc:"Its name for people."`
	BaseURL           []string `yaml:"baseurl" doc:"Its addresses."`
	MirrorList        string   `yaml:"mirrorlist" doc:"The address of a list of mirrors."`
	Metalink          string   `yaml:"metalink" doc:"The address of a metalink file."`
	Enabled           *bool    `yaml:"enabled" doc:"Whether dnf uses it."`
	GPGCheck          *bool    `yaml:"gpgcheck" doc:"Check the packages' signatures."`
	RepoGPGCheck      *bool    `yaml:"repo_gpgcheck" doc:"Check the metadata's signature."`
	GPGKey            []string `yaml:"gpgkey" doc:"The addresses of its keys."`
	Exclude           []string `yaml:"exclude" aliases:"excludepkgs" doc:"Packages to hide."`
	IncludePkgs       []string `yaml:"includepkgs" doc:"The only packages to show."`
	Priority          string   `yaml:"priority" doc:"Its rank, from 1, the highest, to 99."`
	Cost              string   `yaml:"cost" doc:"Among equals, the cheapest is used."`
	MetadataExpire    string   `yaml:"metadata_expire" doc:"How long its metadata stays fresh."`
	ModuleHotfixes    *bool    `yaml:"module_hotfixes" doc:"Keep modules from hiding its packages."`
	SkipIfUnavailable *bool    `yaml:"skip_if_unavailable" doc:"Go on without it if it cannot be reached."`
	Countme           *bool    `yaml:"countme" doc:"Let it count this host."`
	Timeout           string   `yaml:"timeout" doc:"How many seconds to wait for a connection."`
	Retries           string   `yaml:"retries" doc:"How often to try a download."`
	Proxy             string   `yaml:"proxy" doc:"The proxy to reach it through."`
	ProxyUsername     string   `yaml:"proxy_username" doc:"The user for the proxy."`
	ProxyPassword     string   `yaml:"proxy_password" secret:"true" doc:"The password for the proxy."`
	Username          string   `yaml:"username" doc:"The user for the repository."`
	Password          string   `yaml:"password" secret:"true" doc:"Its password. A file that gets a password has mode 0600, unless mode is given."`
	SSLVerify         *bool    `yaml:"sslverify" aliases:"validate_certs" doc:"Check its certificate."`
	SSLCACert         string   `yaml:"sslcacert" aliases:"ca_cert" doc:"The authority to check it with."`
	SSLClientCert     string   `yaml:"sslclientcert" aliases:"client_cert" doc:"The host's certificate."`
	SSLClientKey      string   `yaml:"sslclientkey" aliases:"client_key" doc:"That certificate's key."`
}

func (a yumRepositoryArgs) Validate() error {
	if a.State == "present" && (a.Description == "" || len(a.BaseURL) == 0 && a.MirrorList+a.Metalink == "") {
		return errors.New("a repository needs a description, and baseurl, mirrorlist or metalink")
	}
	if strings.ContainsAny(a.Name, "[]") || strings.Contains(cmp.Or(a.File, a.Name), "/") {
		return errors.New("name cannot have brackets, nor the file's name a slash")
	}
	return hostcmd.CheckLines(append(texts(value.From(a.yumOptions)), a.Name)...)
}

func (o yumOptions) byName() map[string]string {
	options := map[string]string{}
	for key, v := range value.From(o).(*runner.Dict).All() {
		name, separator := value.Text(key), " "
		switch name {
		case "description":
			name = "name"
		case "baseurl", "gpgkey":
			separator = "\n"
		}
		text := strings.Join(texts(v), separator)
		if on, isBool := v.(bool); isBool {
			text = map[bool]string{true: "1", false: "0"}[on]
		}
		if text = strings.TrimSpace(text); text != "" {
			options[name] = text
		}
	}
	return options
}

func optionsIn(section ini.Section) map[string]string {
	options, name := map[string]string{}, ""
	for _, line := range section.Lines {
		switch key, text, _ := strings.Cut(line, "="); {
		case ini.IsRemark(line):
		case line[0] == ' ' || line[0] == '\t':
			options[name] += "\n" + strings.TrimSpace(line)
		default:
			name = strings.TrimSpace(key)
			options[name] = strings.TrimSpace(text)
		}
	}
	return options
}

// edit leaves the file's other repositories as they are.
func (a yumRepositoryArgs) edit(text string) string {
	file, options := ini.Parse(text), a.byName()
	at := file.Index(a.Name)
	if a.State == "absent" && at < 0 || a.State == "present" && at >= 0 && maps.Equal(optionsIn(file[at]), options) {
		return text
	}
	if file = file.Without(a.Name); a.State == "present" {
		section := ini.Section{Name: a.Name, Heading: "[" + a.Name + "]\n"}
		for _, name := range slices.Sorted(maps.Keys(options)) {
			section.Lines = append(section.Lines, name+" = "+strings.ReplaceAll(options[name], "\n", "\n\t")+"\n")
		}
		section.Lines = append(section.Lines, "\n")
		file = append(file, section)
	}
	if len(file) == 1 {
		return ""
	}
	return file.String()
}

func planYumRepository(ctx context.Context, h runner.Reader, a yumRepositoryArgs) (runner.Plan, error) {
	query := hostfs.ReadToEdit(path.Join(a.ReposDir, cmp.Or(a.File, a.Name)+".repo"))
	query.Attrs = a.Attrs
	info, err := query.Ask(ctx, h)
	plan := runner.Plan{Values: value.NewDict("repo", a.Name, "state", a.State)}
	if err != nil {
		return plan, err
	}
	text, edit := a.edit(info.Content), hostfs.Editing(info, a.edit)
	if text == "" {
		edit.RemoveBlank = true
		plan.Changes, err = edit.ChangesOfText(info)
		return plan, err
	}
	edit.Attrs = a.Attrs
	if edit.Secret = a.Password+a.ProxyPassword != ""; edit.Secret {
		edit.Mode = cmp.Or(edit.Mode, "0600")
	}
	plan.Changes, err = edit.ChangesTo(text, info)
	plan.Deferred = a.Unknown(info)
	return plan, err
}
