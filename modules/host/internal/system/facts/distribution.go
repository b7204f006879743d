package facts

import (
	"cmp"
	"regexp"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/runner"
)

// By the ID in os-release. Raspberry Pi OS is Debian to playbooks; lsb tells them apart.
var distributions = map[string]struct{ name, family string }{
	"debian": {"Debian", "Debian"}, "raspbian": {"Debian", "Debian"}, "ubuntu": {"Ubuntu", "Debian"},
	"linuxmint": {"Linux Mint", "Debian"}, "pop": {"Pop!_OS", "Debian"},
	"rhel": {"RedHat", "RedHat"}, "centos": {"CentOS", "RedHat"}, "fedora": {"Fedora", "RedHat"}, "rocky": {"Rocky", "RedHat"},
	"almalinux": {"AlmaLinux", "RedHat"}, "ol": {"OracleLinux", "RedHat"}, "amzn": {"Amazon", "RedHat"},
	"suse": {"SUSE", "Suse"}, "sles": {"SLES", "Suse"}, "opensuse-leap": {"openSUSE Leap", "Suse"},
	"opensuse-tumbleweed": {"openSUSE Tumbleweed", "Suse"},
	"arch":                {"Archlinux", "Archlinux"}, "archarm": {"Archlinux", "Archlinux"},
	"alpine": {"Alpine", "Alpine"}, "flatcar": {"Flatcar", "Flatcar"},
}

// varieties name the kind of release file: by its path or, for os-release, by the distribution or its family.
var varieties = map[string]string{
	"/etc/oracle-release": "OracleLinux", "/etc/centos-release": "CentOS", "/etc/redhat-release": "RedHat",
	"/etc/alpine-release": "Alpine", "/etc/arch-release": "Archlinux",
	"Amazon": "Amazon", "Debian": "Debian", "Suse": "SUSE", "Archlinux": "Archlinux", "Flatcar": "Flatcar",
}

var (
	inParentheses = regexp.MustCompile(`\(([^)]*)\)`)
	pointRelease  = regexp.MustCompile(`^\d+\.\d+$`)
)

var distribution = collector{
	names: "distribution distribution_major_version distribution_release distribution_version os_family", minimal: true,
	files: "/etc/os-release /etc/debian_version",
	script: `part system; [ -e /etc/os-release ] || uname -s
part release
for file in /etc/oracle-release /etc/centos-release /etc/redhat-release /etc/alpine-release /etc/arch-release; do
	if [ -e $file ]; then echo $file; break; fi
done`,
	collect: func(r reading, facts *runner.Dict) {
		release := r.pairs("/etc/os-release", "=")
		known, ok := distributions[release["ID"]]
		if !ok {
			known.name = cmp.Or(release["NAME"], r.text("system"))
			for like := range strings.FieldsSeq(release["ID_LIKE"]) {
				known.family = cmp.Or(known.family, distributions[like].family)
			}
		}
		version, codename := cmp.Or(release["VERSION_ID"], "NA"), release["VERSION_CODENAME"]
		if exact := r.text("/etc/debian_version"); known.name == "Debian" && pointRelease.MatchString(exact) {
			version = exact
			facts.Set("distribution_minor_version", exact[strings.Index(exact, ".")+1:])
		}
		if match := inParentheses.FindStringSubmatch(release["VERSION"]); codename == "" && match != nil {
			codename = match[1]
		}
		major, _, _ := strings.Cut(version, ".")
		if _, minor, _ := strings.Cut(version, "."); release["ID"] == "opensuse-leap" || release["ID"] == "sles" {
			codename = cmp.Or(minor, "0") // the service pack
		} else if release["NAME"] == "CentOS Stream" {
			codename = "Stream"
		}
		file := cmp.Or(r.text("release"), "/etc/os-release")
		variety := cmp.Or(varieties[file], varieties[known.name], varieties[known.family], "NA")
		set(facts, "distribution_file_path", file, "distribution_file_variety", variety, "distribution_file_parsed", len(release) > 0)
		set(facts, "distribution", known.name, "os_family", cmp.Or(known.family, known.name), "distribution_version", version,
			"distribution_major_version", major, "distribution_release", cmp.Or(codename, "NA"))
	},
}

var lsb = collector{
	names: "lsb", minimal: true, files: "/etc/lsb-release",
	script: `part lsb; if has lsb_release; then lsb_release -idrc; fi`,
	collect: func(r reading, facts *runner.Dict) {
		told, file := r.pairs("lsb", ":"), r.pairs("/etc/lsb-release", "=")
		about := &runner.Dict{}
		if id := cmp.Or(told["Distributor ID"], file["DISTRIB_ID"]); id != "" {
			release := cmp.Or(told["Release"], file["DISTRIB_RELEASE"])
			major, _, _ := strings.Cut(release, ".")
			about = value.NewDict("id", id, "description", cmp.Or(told["Description"], file["DISTRIB_DESCRIPTION"]),
				"release", release, "codename", cmp.Or(told["Codename"], file["DISTRIB_CODENAME"]), "major_release", major)
		}
		facts.Set("lsb", about)
	},
}

var packageManager = collector{
	names: "pkg_mgr", minimal: true,
	script: `part pkg_mgr
if [ -s /var/lib/dpkg/status ] && has apt-get; then echo apt; else
	for name in dnf5 dnf yum zypper pacman apk; do if has $name; then echo $name; break; fi; done
fi`,
	collect: func(r reading, facts *runner.Dict) { facts.Set("pkg_mgr", cmp.Or(r.text("pkg_mgr"), "unknown")) },
}

var serviceManager = collector{
	names: "service_mgr", minimal: true,
	script: `part service_mgr
if [ -d /run/systemd/system ]; then echo systemd; elif has openrc; then echo openrc; elif [ -d /etc/init.d ]; then echo sysvinit; fi`,
	collect: func(r reading, facts *runner.Dict) {
		facts.Set("service_mgr", cmp.Or(r.text("service_mgr"), "service"))
	},
}
