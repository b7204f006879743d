package prepare

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/hostname"
	"example.com/runner/runner"
)

const (
	hostnameFile  = hostname.File
	hostsFile     = "/etc/hosts"
	cloudInitFile = "/etc/cloud/cloud.cfg.d/99-runner-hostname.cfg"
	ownAddress    = "127.0.1.1"
)

var hostName = regexp.MustCompile(`^(?i)[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?(\.[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?)*$`)

func (a prepareArgs) checkNames() error {
	switch {
	case a.Hostname != "" && (!hostName.MatchString(a.Hostname) || len(a.Hostname) > hostname.Longest):
		return runner.Hint(fmt.Errorf("hostname %q is not a host's name", a.Hostname), "use at most 64 letters, digits, '-' and '.'")
	case a.Domain != "" && !hostName.MatchString(a.Domain):
		return runner.Hint(fmt.Errorf("domain %q is not a domain", a.Domain), "write it like lab.example.com")
	}
	return nil
}

func surveyNames(h *host) {
	h.readFiles(hostnameFile, hostsFile, cloudInitFile)
	h.ask(`printf 'hostname %s\n' "$(uname -n)"; if [ -d /etc/cloud/cloud.cfg.d ]; then echo 'cloud-init yes'; fi`)
}

func (a prepareArgs) planNames(d *draft, h host) {
	running := h.says.One("hostname")
	name := running
	if a.Hostname != "" {
		if name = a.Hostname; !answersTo(running, name) && h.member() {
			d.Refuse("remove the node from the cluster first, or leave prepare_hostname unset for this host",
				"will not rename %s to %s: it is a cluster member, and might register again as a new node", running, name)
			return
		}
		if static := hostname.Static(h.files.at(hostnameFile).Content); answersTo(static, name) {
			name = static
		} else {
			if answersTo(running, name) {
				name = running
			}
			d.write(hostnameFile, name+"\n")
		}
		if h.says.One("cloud-init") != "" {
			d.own(cloudInitFile, "preserve_hostname: true")
		}
	}
	// Before the rename: a run that stops in between must still know the old name.
	d.edit(hostsFile, func(old string) string { return hostsWith(old, name, a.Domain, running) })
	if a.Hostname != "" && !answersTo(running, a.Hostname) {
		d.Do("rename the host to "+name, hostname.Rename(name))
	}
}

// answersTo reports whether have is wanted, or a full name that starts with it.
func answersTo(have, wanted string) bool {
	return strings.EqualFold(have, wanted) || strings.EqualFold(firstLabel(have), wanted)
}

func firstLabel(name string) string {
	label, _, _ := strings.Cut(name, ".")
	return label
}

// hostsWith adds a 127.0.1.1 line unless another line names the host. A 127.0.1.1 line that has
// nothing but the host's names, old or new, is brought up to date instead.
func hostsWith(text, name, domain, oldName string) string {
	short, full := firstLabel(name), name
	if domain != "" {
		full = short + "." + domain
	}
	wanted := slices.Compact([]string{full, short})
	lines, own := slices.Collect(strings.Lines(text)), -1
	for i, line := range lines {
		content, _, _ := strings.Cut(line, "#")
		words := strings.Fields(content)
		if len(words) < 2 {
			continue
		}
		names := func(wanted string) bool {
			return slices.ContainsFunc(words[1:], func(word string) bool { return strings.EqualFold(word, wanted) })
		}
		foreign := slices.ContainsFunc(words[1:], func(word string) bool {
			return !answersTo(word, short) && !answersTo(word, firstLabel(cmp.Or(oldName, short)))
		})
		switch ours := words[0] == ownAddress && !foreign; {
		case names(full) || names(short) && (!ours || domain == ""):
			return text
		case ours && own < 0:
			own = i
		}
	}
	entry := ownAddress + " " + strings.Join(wanted, " ")
	if own < 0 {
		return hostfs.AppendLine(text, entry)
	}
	lines[own] = entry + "\n"
	return strings.Join(lines, "")
}
