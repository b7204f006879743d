package git

import (
	"maps"
	"net/url"
	"strings"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// session is how a task's git commands reach its repository.
type session struct {
	gitArgs
	// url is Repo without the credentials, which travel in the environment.
	url, server string
	user        *url.Userinfo
}

func newSession(h runner.Reader, a gitArgs) session {
	s := session{gitArgs: a}
	s.url, s.server, s.user = splitCredentials(a.Repo)
	if password, _ := s.user.Password(); password != "" {
		h.Secret(password)
	}
	return s
}

// splitCredentials goes by the text, since url.Parse refuses passwords that git takes.
func splitCredentials(repo string) (address, server string, user *url.Userinfo) {
	if strings.HasPrefix(repo, "/") {
		return "file://" + repo, "", nil
	}
	scheme, rest, _ := strings.Cut(repo, "://")
	authority, _, _ := strings.Cut(rest, "/")
	at := strings.LastIndexByte(authority, '@')
	if scheme != "http" && scheme != "https" || at < 0 {
		return repo, "", nil
	}
	unescape := func(text string) string {
		if plain, err := url.PathUnescape(text); err == nil {
			return plain
		}
		return text
	}
	name, password, _ := strings.Cut(authority[:at], ":")
	return scheme + "://" + rest[at+1:], scheme + "://" + authority[at+1:], url.UserPassword(unescape(name), unescape(password))
}

func sameRepository(saved, wanted string) bool {
	saved, _, _ = splitCredentials(saved)
	return strings.TrimRight(saved, "/") == strings.TrimRight(wanted, "/")
}

// prelude defines the function git. A password is given to its own server alone, and replaces the
// host's helpers; a name without one may be a token, or may be completed by them. A read saves no host key.
const prelude = hostfs.ExpandFunction + `expand "$dest"; dest=$_expanded
expand "$program"; program=$_expanded
case $url in \~*) expand "$url"; url=$_expanded ;; esac
command -v "$program" >/dev/null || exit 127
export LC_ALL=C GIT_TERMINAL_PROMPT=0 GIT_OPTIONAL_LOCKS=0
unset GIT_DIR GIT_WORK_TREE
if [ "$key" ]; then
	expand "$key"; export RUNNER_GIT_KEY="$_expanded"
	ssh="$ssh -i \"\$RUNNER_GIT_KEY\" -o IdentitiesOnly=yes"
fi
if [ "$ssh" ] || [ -z "$GIT_SSH" ]; then
	export GIT_SSH_COMMAND="${GIT_SSH_COMMAND:-$(command "$program" -C "$dest" config core.sshCommand 2>/dev/null || echo ssh)} $ssh -o BatchMode=yes"
fi
git() {
	if [ "$server" ]; then
		set -- -c "credential.$server.helper="'!f() { printf "username=%s\npassword=%s\n" "$RUNNER_GIT_USER" "$RUNNER_GIT_PASSWORD"; }; f' "$@"
		if [ "$RUNNER_GIT_PASSWORD" ]; then set -- -c "credential.$server.helper=" "$@"; fi
	fi
	command "$program" "$@"
}
enter() { cd -- "$dest" && dest=$(pwd -P) && export GIT_CEILING_DIRECTORIES="${dest%/*}/"; }
`

func (s session) command(script string, reads bool, vars hostfs.Vars) runner.Command {
	ssh := s.SSHOpts
	if s.AcceptHostkey || s.AcceptNewHostkey {
		ssh += " -o StrictHostKeyChecking=" + map[bool]string{true: "no", false: "accept-new"}[s.AcceptHostkey]
		if reads {
			ssh += " -o 'UserKnownHostsFile=/dev/null ~/.ssh/known_hosts'" // a new key goes into the first
		}
	}
	all := hostfs.Vars{"dest": s.Dest, "program": s.Executable, "url": s.url, "server": s.server, "remote": s.Remote, "key": s.KeyFile, "ssh": ssh}
	maps.Copy(all, vars)
	command := hostfs.Script(prelude+script, all)
	if s.user != nil {
		password, _ := s.user.Password()
		command.Env = map[string]string{"RUNNER_GIT_USER": s.user.Username(), "RUNNER_GIT_PASSWORD": password}
	}
	return command
}
