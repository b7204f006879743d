package hostfs

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"example.com/runner/internal/transport"
	"example.com/runner/runner"
)

// Query says what to find out about one path.
type Query struct {
	Path string
	// Expand replaces ~ and $NAME in Path on the host.
	Expand bool
	// Into is the name to look at inside Path, if Path is a folder.
	Into   string
	Follow bool
	// ReadUpTo is the size of the largest file whose content is wanted.
	ReadUpTo int64
	Hash     Algorithm
	// IfReadable leaves out content and digest that the user may not read, which is otherwise an error.
	IfReadable bool
	// Attrs are those that the answer will be compared with.
	Attrs Attrs
	// Extra is constant shell text that runs if the path exists. It sees $path and $follow, and each
	// "printed NAME PROGRAM..." in it makes an entry of Info.Extra.
	Extra string
	// Accessed asks for Info.Accessed. Without it, reading a file does not alter the next answer.
	Accessed bool
}

// Stat asks what a path is, following links.
func Stat(path string) Query { return Query{Path: path, Follow: true} }

// Read asks for a file's content, following links.
func Read(path string) Query { return Query{Path: path, Follow: true, ReadUpTo: math.MaxInt64} }

// Hash asks for a file's SHA-256, following links.
func Hash(path string) Query { return Query{Path: path, Follow: true, Hash: SHA256} }

// Inspect answers queries in one round trip. A missing path is no error; any other failure is.
func Inspect(ctx context.Context, h runner.Reader, queries ...Query) ([]Info, error) {
	commands := make([]runner.Command, len(queries))
	for i, query := range queries {
		commands[i] = query.Command()
	}
	results, err := h.ReadAll(ctx, commands...)
	if err != nil {
		return nil, err
	}
	infos := make([]Info, len(queries))
	for i, query := range queries {
		if infos[i], err = query.Parse(results[i]); err != nil {
			return nil, err
		}
	}
	return infos, nil
}

// Ask is Inspect for one query.
func (q Query) Ask(ctx context.Context, h runner.Reader) (Info, error) {
	result, err := h.Read(ctx, q.Command())
	if err != nil {
		return Info{}, err
	}
	return q.Parse(result)
}

// queryVariables are all that a query's script sets, but for Extra.
const queryVariables = `local LC_ALL pair format path into follow limit hasher owner group status parent rights size text line entry _expanded _rest _name _written _found
`

// The answer is pairs of name and value, each ended by a NUL, and then the content. Each write
// wakes sshd, so there are few.
const statusScript = `LC_ALL=C; export LC_ALL
printed() { printf '%s\0' "$1"; shift; "$@"; printf '\0'; }
describe() {
	status=$(stat "$@" -c "$format" -- "$path" 2>&1) || case $status in
	*': No such file or directory'|*': Not a directory'|*' (os error 2)'|*' (os error 20)') status=;;
	*) printf '%s\n' "${status##*: }" >&2; return 1;;
	esac
}
status=` + transport.BulkAnswer + `
[ "$into" ] && [ -d "$path" ] && path=${path%/}/$into status=
case $status in '') describe || return;; absent) status=;; esac
if [ -L "$path" ]; then
	printed target readlink -- "$path"
	if [ "$follow" ]; then
		printf 'via\0%s\0' "$status"
		printed resolved readlink -f -- "$path"
		describe -L || return
	fi
fi
rights=
[ -r "$path" ] && rights=r
[ -w "$path" ] && rights=${rights}w
[ -x "$path" ] && rights=${rights}x
parent=${path%/}
case $parent in */*) parent=${parent%/*}/;; *) parent=.;; esac
[ -d "$parent" ] || parent=
printf '%s\0' path "$path" status "$status" rights "$rights" parent "$parent" umask; umask; printf '\0'
`

// statusesScript is a transport.Bulk for statusScript. A path is "absent" only if stat says so of that very name.
// Any other that stat leaves out is asked about singly, which tells why.
const statusesScript = `LC_ALL=C; export LC_ALL; IFS='
'; set -f; status=
for line in $(stat -c "$format$IFS%n" -- "$@" 2>&1); do
	if [ -z "$status" ]; then
		case ${line#* \'} in
		"$1': No such file or directory"|"$1': No such file or directory (os error 2)") echo "=absent";;
		*) case $line in [0-9]*) status=$line; continue;; esac; echo "=";;
		esac
		[ $# -gt 1 ] || break
		shift; continue
	fi
	while [ $# -gt 0 ] && [ "$1" != "$line" ]; do echo "="; shift; done
	[ $# -gt 0 ] || break
	printf '=%s\n' "$status"; shift; status=
done`

// readText is a shell function that reads a small file into $text, which saves a process.
// It drops NULs, which the length shows.
const readText = `read_text() {
	text=
	while IFS= read -r line; do text="$text$line
"; done <"$1"
	text=$text$line
}
`

// smallText is the size of the largest file that the shell reads itself, a byte at a time.
const smallText = 1024

var contentScript = SHA256Function + readText + `[ -f "$path" ] && [ -r "$path" ] && { [ "$follow" ] || [ ! -L "$path" ]; } || return 0
size=${status%%/*}
if [ "$limit" = 0 ] || [ "$size" -gt "$limit" ]; then
	[ "$hasher" ] || return 0
	printf 'digest\0'
	if [ "$hasher" = sha256sum ] && [ "$size" -gt 4000000 ]; then sha256_of "$path"; else "$hasher" <"$path"; fi
elif [ "$size" -gt 0 ] && [ "$size" -le ` + strconv.Itoa(smallText) + ` ] && read_text "$path" && [ "${#text}" = "$size" ]; then
	printf 'content\0%s' "$text"
else
	printf 'content\0'; cat <"$path"
fi
`

// Command is the query as a command, for a batch with other reads. Parse reads its result.
func (q Query) Command() runner.Command {
	vars := Vars{"path": q.Path, "into": q.Into, "follow": Flag(q.Follow)}
	format := "format=" + steadyStatusFormat + "\n"
	if q.Accessed {
		format = "format=" + statusFormat + "\n"
	}
	script, bulk := format+statusScript, transport.Bulk{Script: format + statusesScript, Word: q.Path}
	if q.Path == "-" || strings.Contains(q.Path, "\n") {
		bulk.Word = ""
	}
	if q.Expand && Expands(q.Path) {
		bulk.Word = ""
		script = ExpandFunction + `expand "$path"; path=$_expanded` + "\n" + script
	}
	script += q.Attrs.lookUp(vars)
	if q.Extra != "" {
		script += `if [ "$status" ]; then (` + q.Extra + "\n) fi\n"
	}
	if q.ReadUpTo == 0 && q.Hash == "" {
		script += "return 0"
	} else {
		vars["limit"], vars["hasher"] = strconv.FormatInt(q.ReadUpTo, 10), q.Hash.program()
		script += contentScript
	}
	command := Script(script, vars)
	command.Script, command.Bulk = transport.Function(queryVariables+command.Script), bulk
	return command
}

// Parse reads the result of Command.
func (q Query) Parse(result runner.Result) (Info, error) {
	if result.Exit != 0 {
		return Info{}, readError(q.Path, strings.TrimSpace(result.Stderr))
	}
	fields := parseFields(result.Stdout)
	if _, answered := fields["status"]; !answered {
		return Info{}, readError(q.Path, "the host gave no answer")
	}
	info, err := parseStatus(fields["path"], fields["status"])
	if err != nil {
		return Info{}, err
	}
	line := func(name string) string { return strings.TrimSuffix(fields[name], "\n") }
	if via, followed := fields["via"]; followed {
		link, err := parseStatus(info.Path, via)
		if err != nil {
			return Info{}, err
		}
		link.Target, info.Via = line("target"), &link
		if resolved := line("resolved"); resolved != "" {
			info.Path = resolved
		}
	} else {
		info.Target = line("target")
	}
	umask, err := strconv.ParseUint(line("umask"), 8, 32)
	if err != nil {
		return Info{}, fmt.Errorf("read the umask: %w", err)
	}
	info.Umask, info.ParentExists = uint32(umask), fields["parent"] != ""
	may := func(right string) bool { return strings.Contains(fields["rights"], right) }
	info.Readable, info.Writable, info.Executable = may("r"), may("w"), may("x")
	q.Attrs.noteLookUp(&info, fields)
	if q.Extra != "" {
		info.Extra = fields
	}

	if info.Kind == Regular && !info.Readable && !q.IfReadable && (q.ReadUpTo > 0 || q.Hash != "") {
		return Info{}, readError(info.Path, "Permission denied")
	}
	info.Content, info.HasContent = fields["content"]
	info.Digest, _, _ = strings.Cut(fields["digest"], " ")
	if info.HasContent && q.Hash != "" {
		info.Digest = q.Hash.Sum(info.Content)
	}
	return info, nil
}

func parseFields(output string) map[string]string {
	fields := map[string]string{}
	for output != "" {
		name, rest, _ := strings.Cut(output, "\x00")
		if name == "content" {
			fields[name] = rest
			break
		}
		fields[name], output, _ = strings.Cut(rest, "\x00")
	}
	return fields
}

func readError(path, cause string) error {
	return withRemedy(fmt.Errorf("read %s: %s", path, cause))
}

// withRemedy adds the hint that fits what a host's tools said.
func withRemedy(err error) error {
	if err == nil {
		return nil
	}
	if text := err.Error(); strings.Contains(text, "Permission denied") || strings.Contains(text, "Operation not permitted") {
		return runner.Hint(err, "set become: true if the task needs root")
	}
	return err
}

// ReadAll is Inspect with Read for each path.
func ReadAll(ctx context.Context, h runner.Reader, paths ...string) ([]Info, error) {
	queries := make([]Query, len(paths))
	for i, path := range paths {
		queries[i] = Read(path)
	}
	return Inspect(ctx, h, queries...)
}
