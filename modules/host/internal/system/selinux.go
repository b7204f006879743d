package system

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

type selinuxArgs struct {
	State      string `yaml:"state" required:"true" choices:"enforcing,permissive,disabled" doc:"The mode. Turning SELinux on or off takes a reboot; until then disabled means permissive."`
	Policy     string `yaml:"policy" doc:"The policy, such as targeted. Only state disabled can do without."`
	ConfigFile string `yaml:"configfile" aliases:"conf,file" default:"/etc/selinux/config" doc:"The file of settings."`
}

func (a selinuxArgs) Validate() error {
	switch {
	case a.Policy != "":
		return hostcmd.CheckName("policy", a.Policy)
	case a.State != "disabled":
		return errors.New("state " + a.State + " needs a policy")
	}
	return nil
}

func planSELinux(ctx context.Context, h runner.Reader, a selinuxArgs) (plan runner.Plan, err error) {
	infos, err := hostfs.Inspect(ctx, h, hostfs.ReadToEdit(a.ConfigFile), hostfs.Read("/sys/fs/selinux/enforce"), hostfs.Stat("/etc/selinux/"+a.Policy+"/policy"))
	if err != nil {
		return plan, err
	}
	config := infos[0]
	if !config.Exists() {
		return runner.Plan{Deferred: runner.Hint(fmt.Errorf("%s does not exist", a.ConfigFile), "install an SELinux policy first")}, nil
	}
	_, policy := assign(config.Content, "SELINUXTYPE", a.Policy)
	if a.Policy != "" && a.Policy != policy && !infos[2].Exists() {
		return plan, fmt.Errorf("the policy %s is not in /etc/selinux", a.Policy)
	}
	now, reboot := selinuxSwitch(strings.TrimSpace(infos[1].Content), a.State)
	if reboot {
		h.Warn("SELinux will be %s only after a reboot", a.State)
	}
	plan.Values = value.NewDict("configfile", a.ConfigFile, "policy", cmp.Or(a.Policy, policy), "state", a.State, "reboot_required", reboot)
	if plan.Changes, err = hostfs.Rewrite(config, a.edit); now != "" {
		plan.Add(hostcmd.Change("make SELinux "+now, "setenforce", now))
	}
	return plan, err
}

func (a selinuxArgs) edit(text string) string {
	text, _ = assign(text, "SELINUX", a.State)
	if a.Policy != "" {
		text, _ = assign(text, "SELINUXTYPE", a.Policy)
	}
	return text
}

// selinuxSwitch takes the kernel's enforce flag, which is empty when SELinux is off, and says which
// mode to set now, if any, and whether the wanted one needs a reboot.
func selinuxSwitch(enforce, want string) (now string, reboot bool) {
	switch {
	case enforce == "0" && want == "enforcing":
		now = "enforcing"
	case enforce == "1" && want != "enforcing":
		now = "permissive"
	}
	return now, (enforce == "") != (want == "disabled")
}

// assign sets a variable in a file of NAME=value lines, and also returns its old value.
func assign(text, name, to string) (edited, old string) {
	line := regexp.MustCompile(`(?m)^` + name + `=(.*)$`)
	match := line.FindStringSubmatch(text)
	if match == nil {
		return hostfs.AppendLine(text, name+"="+to), ""
	}
	if old = strings.TrimSpace(match[1]); old == to {
		return text, old
	}
	return line.ReplaceAllLiteralString(text, name+"="+to), old
}
