package git

import (
	"cmp"
	"fmt"
	"strings"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// A clone is an update of an empty repository, so both are finished the same way when they are cut short.
// The file runner-unfinished is there until the end, and says "torn" while the work tree is being written.
const updateScript = beginScript + fetchScript + keepScript + checkoutScript

const beginScript = `[ -z "$umask" ] || umask "$umask" || exit
fresh= made=
[ -e "$dest" ] || made=y
mkdir -p -- "$dest" && enter || exit
if [ -f .git ]; then folder=$(git rev-parse --git-dir) || exit; else folder=.git; fi
[ -e "$folder/HEAD" ] || fresh=y
mark=$folder/runner-unfinished
mkdir -p "$folder" && : >>"$mark" || exit
give_up() {
	[ -z "$resumed" ] || exit 1
	rm -f "$mark"
	if [ "$fresh" ]; then rm -rf .git; [ -z "$made" ] || rmdir -- "$dest"; fi
	exit 1
}
[ -z "$resumed" ] || find "$folder" -name '*.lock' -exec rm -f {} +
[ -z "$fresh$resumed" ] || git init -q $format || exit
if [ "$torn" ] && git rev-parse -q --verify HEAD >/dev/null && ! git diff --quiet --ignore-submodules HEAD --; then
	git -c user.name=runner -c user.email=runner@localhost stash -q || exit
	echo "warn the work tree as an interrupted run left it is in git stash"
fi
`

// own are the commits that were made here. After the fetch, they could not be told from those that the repository has dropped.
const fetchScript = `own=
for tip in HEAD ${branch:+"refs/heads/$branch"}; do
	own="$own $(git rev-list -n 1 "$tip" --not --remotes --tags --glob=refs/runner -- 2>/dev/null)"
done
if [ "$relink" ]; then
	git config "remote.$remote.url" "$url" || give_up
	git config "remote.$remote.fetch" >/dev/null || git config "remote.$remote.fetch" "$usual" || give_up
fi
if [ "$deepen" ] && [ -e "$folder/shallow" ]; then options="$options --unshallow"; fi
git fetch -q --force --no-recurse-submodules $options "$remote" "$spec" ${refspec:+"$refspec"} || give_up
if [ "$by_id" ] && ! git cat-file -e "$revision" 2>/dev/null; then git fetch -q "$remote" "+$revision:refs/runner/fetched"; fi
commit=$(git rev-parse -q --verify "$revision^{commit}") || { echo "the repository has no commit $revision" >&2; give_up; }
`

// keepScript gives a branch to own commits that would be left without one.
const keepScript = `for tip in $own; do
	[ "$(git rev-list -n 1 "$tip" --not "$commit" --remotes --)" ] || continue
	git for-each-ref --format='%(refname)' --contains "$tip" refs/heads | grep -qvxF "refs/heads/$branch" && continue
	git update-ref "refs/heads/kept/$tip" "$tip" || give_up
	echo "warn commits that the repository lacks are now on the branch kept/$tip"
done
`

// checkoutScript starts with a trial, which finds files in the way before anything is marked as ours to overwrite.
const checkoutScript = `if [ -z "$force" ] && [ -z "$fresh" ]; then
	git update-index -q --refresh
	# shellcheck disable=SC2046 # no word before the first commit
	git read-tree -n -m -u $(git rev-parse -q --verify HEAD) "$commit" || give_up
fi
echo torn >"$mark" || exit
if [ "$branch" ]; then
	git config "branch.$branch.remote" "$remote" && git config "branch.$branch.merge" "refs/heads/$branch" &&
		git checkout -q $force -B "$branch" "$commit" -- || exit
	if [ "$default" ]; then git symbolic-ref "refs/remotes/$remote/HEAD" "$revision"; fi
else
	git checkout -q $force --detach "$commit" -- || exit
fi
if [ "$recursive" ] && [ -f .gitmodules ]; then
	if git submodule status --recursive | grep -q '^[^ ]'; then echo submodules; fi
	git submodule -q sync --recursive && git submodule -q update --init --recursive $force || { : >"$mark"; exit 1; }
fi
rm -f "$mark"
echo "commit $commit"`

// update is the command that takes the checkout from have to want.
func (s session) update(have checkout, want target) runner.Command {
	branches := "refs/remotes/" + s.Remote + "/"
	everything := "+refs/heads/*:" + branches + "*"
	vars := hostfs.Vars{"umask": string(s.Umask), "refspec": s.Refspec, "branch": want.branch, "revision": cmp.Or(want.commit, s.Version),
		"spec": everything, "usual": everything, "options": "--tags", "format": "", "force": "", "deepen": "",
		"resumed": hostfs.Flag(have.unfinished), "relink": hostfs.Flag(have.url != s.url), "torn": hostfs.Flag(have.torn),
		"recursive": hostfs.Flag(s.Recursive),
		"default":   hostfs.Flag(s.Version == "HEAD"), "by_id": hostfs.Flag(want.ref == "" && len(s.Version) >= 40 && commitID.MatchString(s.Version))}
	if s.Force || have.torn {
		vars["force"] = "--force"
	}
	if len(want.commit) == 64 {
		vars["format"] = "--object-format=sha256"
	}
	branch, isBranch := strings.CutPrefix(want.ref, "refs/heads/")
	isTag := strings.HasPrefix(want.ref, "refs/tags/")
	switch {
	case isBranch:
		vars["revision"] = branches + branch
	case isTag:
		vars["revision"] = want.ref
	case want.ref != "":
		vars["revision"] = "refs/runner/fetched"
	}
	if want.ref != "" && (s.Depth > 0 || s.SingleBranch || !isBranch && !isTag) {
		vars["spec"], vars["options"] = "+"+want.ref+":"+vars["revision"], ""
		if isBranch || isTag {
			vars["usual"] = vars["spec"]
		}
	}
	// A commit may lie anywhere in the history, unless a refspec leads to it.
	if s.Depth > 0 && (want.ref != "" || s.Refspec != "") {
		vars["options"] = fmt.Sprint("--depth=", s.Depth)
	} else if want.ref == "" {
		vars["deepen"] = hostfs.Flag(true)
	}
	return s.command(updateScript, false, vars)
}
