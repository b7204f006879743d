package git

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// checkout is what dest holds.
type checkout struct {
	// commit is empty before the first checkout, and branch when HEAD is detached.
	commit, branch, url string
	// occupied is a dest with something else in it, and unfinished one whose last update was cut short.
	occupied, unfinished bool
	// torn says that it was writing the work tree then, so what differs there is no edit.
	torn                    bool
	edited, staleSubmodules bool
}

const observeScript = `[ -e "$dest" ] || exit 0
[ -d "$dest" ] || { echo occupied; exit; }
enter || exit
if [ -e .git/runner-unfinished ]; then
	echo unfinished; cat .git/runner-unfinished
	git rev-parse --git-dir >/dev/null 2>&1 || exit 0
elif [ ! -f .git ] && [ ! -e .git/HEAD ]; then
	for entry in * .[!.]* ..?* .git/*; do
		if [ "$entry" != .git ] && { [ -e "$entry" ] || [ -L "$entry" ]; }; then echo occupied; fi
	done
	exit 0
elif [ -f .git ] && mark=$(git rev-parse --git-dir)/runner-unfinished && [ -e "$mark" ]; then
	echo unfinished; cat "$mark"
fi
git status --porcelain=v2 --branch --untracked-files=no || exit
saved=$(git config --get "remote.$remote.url") && printf 'url %s\n' "$saved"
if [ -f .gitmodules ]; then git submodule status --recursive | sed 's/^/submodule:/'; fi`

func parseCheckout(output string) (c checkout) {
	for line := range strings.Lines(output) {
		line = strings.TrimSuffix(line, "\n")
		switch words := append(strings.Fields(line), "", "", ""); {
		case line == "occupied":
			c.occupied = true
		case line == "unfinished":
			c.unfinished = true
		case line == "torn":
			c.torn = true
		case words[0] == "url":
			c.url = line[len("url "):]
		case strings.HasPrefix(line, "submodule:"):
			c.staleSubmodules = c.staleSubmodules || !strings.HasPrefix(line, "submodule: ")
		case words[1] == "branch.oid" && words[2] != "(initial)":
			c.commit = words[2]
		case words[1] == "branch.head" && words[2] != "(detached)":
			c.branch = words[2]
		case words[0] == "1" && words[1] == ".M" && strings.HasPrefix(words[2], "SC."):
			// A submodule that is only at another commit has no edits.
		case words[0] == "1", words[0] == "2", words[0] == "u":
			c.edited = !c.torn
		}
	}
	return c
}

// target is what version names. ref is its name in the repository; without one, only a fetch can find it.
type target struct{ commit, branch, ref string }

var commitID = regexp.MustCompile(`^[0-9a-f]{4,64}$`)

// Inside the checkout, its own settings count, such as a proxy.
const listScript = `if [ -e "$dest/.git" ]; then enter || exit; fi
git ls-remote --symref -- "$url" "$name" "$name^{}"`

func (s session) resolve(ctx context.Context, h runner.Reader, have checkout) (target, error) {
	version := strings.ToLower(s.Version)
	if len(version) == len(have.commit) && version == have.commit {
		return target{commit: version}, nil
	}
	command := s.command(listScript, true, hostfs.Vars{"name": strings.TrimPrefix(s.Version, s.Remote+"/")})
	result, err := h.Read(ctx, command)
	if err != nil {
		return target{}, err
	}
	if err := runner.ExitError(command, result); err != nil {
		return target{}, fmt.Errorf("ask %s: %w", s.url, err)
	}
	return s.choose(result.Stdout, have)
}

// choose reads ls-remote's answer. A branch wins over a tag, and both over a commit.
func (s session) choose(listed string, have checkout) (target, error) {
	commits, name := map[string]string{}, s.Version
	for line := range strings.Lines(listed) {
		commit, ref, _ := strings.Cut(strings.TrimSpace(line), "\t")
		commits[strings.TrimSuffix(ref, "^{}")] = commit // a tag's commit comes after the tag
		if branch, points := strings.CutPrefix(commit, "ref: refs/heads/"); points && ref == "HEAD" && name == "HEAD" {
			name = branch
		}
	}
	if name != s.Version {
		return target{commits["HEAD"], name, "refs/heads/" + name}, nil
	}
	if commit := commits["refs/heads/"+name]; commit != "" {
		return target{commit, name, "refs/heads/" + name}, nil
	}
	for _, ref := range []string{"refs/tags/" + name, name, "refs/" + name, "refs/heads/" + strings.TrimPrefix(name, s.Remote+"/")} {
		if commit := commits[ref]; commit != "" {
			return target{commit: commit, ref: ref}, nil
		}
	}
	switch id := strings.ToLower(name); {
	case commitID.MatchString(id) && strings.HasPrefix(have.commit, id):
		return target{commit: have.commit}, nil
	case commitID.MatchString(id), s.Refspec != "":
		return target{}, nil
	}
	return target{}, runner.Hint(fmt.Errorf("%s has no branch or tag %s", s.url, name), "for a version that is neither, give its commit or a refspec")
}
