package git

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/runner/runner/playtest"
)

// fixture is a project with the repository "up", which has the files a and b, on this machine's git.
type fixture struct {
	*playtest.Project
	t *testing.T
}

func newFixture(t *testing.T) fixture {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	f := fixture{playtest.Local(t, Modules()...), t}
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_CONFIG_GLOBAL", f.Write("gitconfig", "[user]\nname=test\nemail=test@example.com\n"))
	f.sh("git init -qb main up; commit up a=1 b=1")
	return f
}

// sh has the function "commit FOLDER FILE=TEXT...".
func (f fixture) sh(script string) string {
	f.t.Helper()
	const commit = `commit() ( cd "$1"; shift; for pair; do echo "${pair#*=}" >"${pair%%=*}"; git add "${pair%%=*}"; done; git commit -qm "$*" ); `
	command := exec.CommandContext(f.t.Context(), "sh", "-ec", commit+script)
	command.Dir = f.Dir
	output, err := command.CombinedOutput()
	if err != nil {
		f.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.Join(strings.Fields(string(output)), " ")
}

func (f fixture) want(script, want string) {
	f.t.Helper()
	if got := f.sh(script); got != want {
		f.t.Errorf("%s: got %q, want %q", script, got, want)
	}
}

func (f fixture) task(arguments string) string {
	return playtest.Tasks("- git: {repo: " + f.Dir + "/up, dest: \"it's here\", " + arguments + "}")
}

const inCheckout = `cd "it's here"; `

func TestOwnCommitsAreKept(t *testing.T) {
	f := newFixture(t)
	f.Converge(f.task(""))
	f.sh(inCheckout + "commit . a=mine")
	f.Run(f.task("")).WantChanged("are now on the branch kept/")
	f.want(inCheckout+"cat a; git show $(git branch --list 'kept/*'):a", "1 mine")

	t.Log("also from a detached HEAD, but not those that the repository drops")
	f.sh(inCheckout + "git checkout -q --detach; commit . a=loose")
	f.Converge(f.task(""))
	f.sh("git -C up commit -q --amend -m rewritten")
	f.Converge(f.task(""))
	f.want(inCheckout+"git branch --list 'kept/*' | wc -l; git log --format=%s", "2 rewritten")
}

func TestAnUntrackedFileInTheWayIsKept(t *testing.T) {
	f := newFixture(t)
	f.Converge(f.task(""))
	f.sh("commit up c=theirs; " + inCheckout + "echo mine >c")
	for range 2 {
		f.Run(f.task("")).WantFailed("would be overwritten")
	}
	f.want(inCheckout+"cat c", "mine")
	f.Converge(f.task("force: true"))
	f.want(inCheckout+"cat c", "theirs")

	t.Log("also in a repository that has no commit yet")
	f.sh(inCheckout + "rm -rf .git a b; git init -q; echo mine >c")
	for range 2 {
		f.Run(f.task("")).WantFailed("would be overwritten")
	}
	f.want(inCheckout+"cat c; rm c", "mine")
	f.Converge(f.task(""))
}

func TestAnInterruptedCheckoutIsFinished(t *testing.T) {
	f := newFixture(t)
	// A filter kills the task while git writes b, once for each file "armed".
	f.sh(`commit up '.gitattributes=b filter=trap'
		git config --global filter.trap.smudge "if rm '$PWD/armed' 2>/dev/null; then kill -KILL 0; fi; cat"`)
	for _, round := range []string{"2", "3"} {
		f.sh("touch armed; commit up a=" + round + " b=" + round + " new" + round + "=x")
		f.Run(f.task("")).WantFailed()
		f.want(inCheckout+"cat a; ls .git/index.lock", round+" .git/index.lock")
		f.Converge(f.task("update: false"))
		f.want(inCheckout+"cat a b; git status --short", round+" "+round)
	}
}

func TestAFailedCloneLeavesNothing(t *testing.T) {
	f := newFixture(t)
	f.Run(f.task("version: abcdef12")).WantFailed("has no commit abcdef12")
	f.want(`[ ! -e "it's here" ] || echo left`, "")
	f.Check(f.task("executable: no-such-git")).WantOK("deferred")
}

func TestVersions(t *testing.T) {
	f := newFixture(t)
	first := f.sh("git -C up rev-parse HEAD")
	f.sh("git -C up checkout -qb feature/x; commit up a=x; git -C up tag light; git -C up checkout -q main; commit up a=2")
	f.sh("git init -q .") // a repository around dest is not the checkout
	for _, step := range [][2]string{
		{"depth: 1", "2"}, {"depth: 1, version: '" + first[:9] + "'", "1"}, {"version: feature/x", "x"},
		{"version: origin/main", "2"}, {"version: tags/light", "x"}, {"version: '" + first + "'", "1"},
	} {
		f.Converge(f.task(step[0]))
		f.want(inCheckout+"cat a", step[1])
	}
	f.sh("mv up away")
	f.Run(f.task("version: '" + first + "'")).WantUnchanged()
}

func TestAPasswordIsOnNoCommandLineAndInNoFile(t *testing.T) {
	f := newFixture(t)
	f.sh("git -C up update-server-info")
	files := http.FileServer(http.Dir(filepath.Join(f.Dir, "up/.git")))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "me" || password != "open@sesame" {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		files.ServeHTTP(w, r)
	}))
	defer server.Close()
	spy := f.Write("spy", "#!/bin/sh\necho \"$@\" >>"+f.Dir+"/calls\nexec git \"$@\"\n")
	if err := os.Chmod(spy, 0o755); err != nil {
		t.Fatal(err)
	}
	task := func(login string) string {
		return playtest.Tasks("- git: {dest: clone, executable: " + spy + ", repo: '" + strings.Replace(server.URL, "//", "//"+login, 1) + "'}")
	}
	log := f.Run(task("me:not-sesame@")).WantFailed("Authentication failed").String() + f.Converge(task("me:open%40sesame@")).String()
	if strings.Contains(log, "sesame") {
		t.Errorf("the password is in:\n%s", log)
	}
	f.want("cat clone/a; grep -c ls-remote calls >/dev/null; grep -rl sesame calls clone || true", "1")
}
