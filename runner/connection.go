package runner

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/transport"
	"example.com/runner/runner/internal/playbook"
)

// access is how a task's commands reach a host.
type access struct {
	conn        transport.Conn
	local       bool
	become      transport.Become
	environment map[string]string
	stateDir    string // empty for the default
}

// keeper is who writes the lock and the pending handlers: root, or else the login user.
func (a access) keeper() transport.Become {
	if a.become.User == "root" {
		return a.become
	}
	return transport.Become{}
}

// The names of each connection setting, the strongest first.
var (
	connectionVars     = []string{"ansible_connection"}
	hostVars           = []string{"ansible_ssh_host", "ansible_host"}
	portVars           = []string{"ansible_ssh_port", "ansible_port"}
	userVars           = []string{"ansible_ssh_user", "ansible_user"}
	passwordVars       = []string{"ansible_ssh_password", "ansible_ssh_pass", "ansible_password"}
	keyVars            = []string{"ansible_ssh_private_key_file", "ansible_private_key_file"}
	timeoutVars        = []string{"ansible_ssh_timeout", "ansible_timeout"}
	sshArgsVars        = []string{"ansible_ssh_args", "ansible_ssh_common_args", "ansible_ssh_extra_args"}
	hostKeyVars        = []string{"ansible_ssh_host_key_checking", "ansible_host_key_checking"}
	becomeFlagsVars    = []string{"ansible_sudo_flags", "ansible_become_flags"}
	becomeProgramVars  = []string{"ansible_sudo_exe", "ansible_become_exe"}
	becomeVars         = []string{"ansible_become"}
	becomeUserVars     = []string{"ansible_sudo_user", "ansible_become_user"}
	becomeMethodVars   = []string{"ansible_become_method"}
	becomePasswordVars = []string{"ansible_sudo_pass", "ansible_become_pass", "ansible_become_password"}

	connectionVariables = setOf(slices.Concat(connectionVars, hostVars, portVars, userVars, passwordVars, keyVars,
		timeoutVars, sshArgsVars, hostKeyVars, becomeFlagsVars, becomeProgramVars,
		becomeVars, becomeUserVars, becomeMethodVars, becomePasswordVars))
)

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// settingReader reads several settings and keeps the first error.
type settingReader struct {
	scope *scope
	err   error
}

func (s *scope) settings() *settingReader {
	declared := *s
	declared.declaredOnly = true
	return &settingReader{scope: &declared}
}

// read lets a variable override a keyword, which overrides what into already holds from a flag.
func (r *settingReader) read(into any, keyword *playbook.Setting, variables []string) {
	if r.err != nil {
		return
	}
	var found bool
	if found, r.err = r.scope.variable(into, variables...); !found && r.err == nil {
		r.err = evalSetting(r.scope.env(), keyword, into)
	}
}

func (s *scope) connectionTarget() (transport.Target, error) {
	options, reader := &s.run.Options, s.settings()
	kind := "ssh"
	reader.read(&kind, s.context.Connection, connectionVars)
	switch strings.TrimPrefix(kind, "ansible.builtin.") {
	case "local":
		return transport.Target{Local: true}, reader.err
	case "ssh", "smart", "paramiko", "paramiko_ssh":
	default:
		return transport.Target{}, diag.Hint(fmt.Errorf("the connection %q is not supported", kind), "use ssh or local")
	}
	target := transport.Target{Host: s.host.name, User: options.User, Password: options.Password,
		PrivateKey: options.PrivateKey, Timeout: options.ConnectTimeout}
	reader.read(&target.Host, nil, hostVars)
	reader.read(&target.Port, s.context.Port, portVars)
	reader.read(&target.User, s.context.RemoteUser, userVars)
	reader.read(&target.Password, nil, passwordVars)
	reader.read(&target.PrivateKey, nil, keyVars)
	reader.read(&target.Timeout, nil, timeoutVars)
	for i, more := range []string{options.Config.SSHArgs, options.Config.SSHCommonArgs, options.Config.SSHExtraArgs} {
		reader.read(&more, nil, sshArgsVars[i:i+1])
		target.SSHArgs = strings.TrimSpace(target.SSHArgs + " " + more)
	}
	target.SSHArgs = strings.TrimSpace(target.SSHArgs + " " + options.SSHArgs)
	checksHostKey := !options.Config.AcceptNewHostKeys
	if reader.read(&checksHostKey, nil, hostKeyVars); !checksHostKey {
		target.SSHArgs += " -o StrictHostKeyChecking=accept-new"
	}
	s.run.secrets.Add(target.Password)
	return target, reader.err
}

func (s *scope) becomeUser(asRoot bool) (transport.Become, error) {
	options, reader := &s.run.Options, s.settings()
	enabled, method := options.Become, "sudo"
	reader.read(&enabled, s.context.Become, becomeVars)
	if !enabled && !asRoot {
		return transport.Become{}, reader.err
	}
	become := transport.Become{User: options.BecomeUser, Password: options.BecomePassword}
	reader.read(&become.User, s.context.BecomeUser, becomeUserVars)
	reader.read(&become.Password, nil, becomePasswordVars)
	reader.read(&method, s.context.BecomeMethod, becomeMethodVars)
	s.run.secrets.Add(become.Password)
	if become.User = cmp.Or(become.User, "root"); asRoot {
		become.User = "root"
	}
	if strings.TrimPrefix(method, "ansible.builtin.") != "sudo" {
		return become, diag.Hint(fmt.Errorf("the become method %q is not supported", method), "use sudo, or log in as that user")
	}
	const usualFlags = "-H -S -n"
	program, flags := "sudo", usualFlags
	reader.read(&program, nil, becomeProgramVars)
	reader.read(&flags, nil, becomeFlagsVars)
	if path.Base(program) != "sudo" || slices.ContainsFunc(strings.Fields(flags), func(flag string) bool { return !strings.Contains(usualFlags, flag) }) {
		return become, diag.Hint(fmt.Errorf("becoming with \"%s %s\" is not supported", program, flags), "remove ansible_become_exe and ansible_become_flags")
	}
	return become, reader.err
}

// access reads the connection from the target's variables, and the environment from the task's own.
func (a *attempt) access(vars *scope, asRoot bool) (access, error) {
	target, err := vars.connectionTarget()
	if err != nil {
		return access{}, err
	}
	found := access{conn: a.play.network.Conn(target), local: target.Local}
	if found.become, err = vars.becomeUser(asRoot); err != nil {
		return access{}, err
	}
	if _, err := vars.variable(&found.stateDir, "runner_state_dir"); err != nil {
		return access{}, err
	}
	found.environment, err = a.environment()
	return found, err
}
