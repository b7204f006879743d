package files

import (
	"archive/tar"
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// hostZip is a zip on the host that Info-ZIP's unzip compares and unpacks there, as a whole.
type hostZip struct {
	path    string
	members []member
}

// By its descriptor, the archive's name is no pattern to unzip, and holds in any folder.
const openZip = `unset UNZIP UNZIPOPT; exec 8<"$1"; zip=/proc/self/fd/8
`

// BusyBox's unzip would write into a running program.
const testZipScript = openZip + `case $(unzip -v 2>&1) in *Info-ZIP*) unzip -tqq "$zip" >/dev/null;; *) false;; esac`

// unzip alters the names that this leaves out.
var plainZipName = regexp.MustCompile(`^[ -.0-:<-\[\]-~][ -:<-\[\]-~]*$`)

// listZipOnHost gives nil if the host lacks unzip, or the archive is no zip of plain files and folders.
func listZipOnHost(ctx context.Context, h runner.Reader, src hostfs.Info) (*hostZip, error) {
	return runner.Shared(ctx, h, "zip "+versionOf(h, src), func() (*hostZip, error) {
		tested, err := h.Read(ctx, runner.Command{Script: testZipScript, Args: []string{src.Path}})
		if err != nil || tested.Exit != 0 {
			return nil, err
		}
		directory, err := zip.NewReader(&hostTail{size: src.Size, read: func(length int64) (string, error) {
			command := runner.Command{Args: []string{"tail", "-c", fmt.Sprint(length), "--", src.Path}}
			result, err := h.Read(ctx, command)
			return result.Stdout, cmp.Or(err, runner.ExitError(command, result))
		}}, src.Size)
		if err != nil {
			return nil, err
		}
		listed, seen := &hostZip{path: src.Path}, map[string]bool{}
		for i, file := range directory.File {
			header, name := zipHeader(file), path.Clean(file.Name)
			if header.Typeflag == tar.TypeSymlink || !plainZipName.MatchString(file.Name) || seen[name] || name == "." {
				return nil, nil
			}
			listed.members, seen[name] = append(listed.members, member{index: i, header: *header}), true
		}
		return listed, nil
	})
}

// hostTail reads a file on the host from some place to its end, which is where a zip lists its members.
type hostTail struct {
	size int64
	read func(length int64) (string, error)
	tail string
}

func (t *hostTail) ReadAt(into []byte, offset int64) (n int, err error) {
	if length := t.size - offset; length > int64(len(t.tail)) {
		const usualDirectory = 32 << 10
		length = min(max(length, usualDirectory), t.size)
		if t.tail, err = t.read(length); err != nil {
			return 0, err
		}
		if int64(len(t.tail)) != length {
			return 0, errors.New("it changed while it was read")
		}
	}
	return strings.NewReader(t.tail).ReadAt(into, offset-t.size+int64(len(t.tail)))
}

// opensTooMuch reports whether unzip, which gives the stored modes, would give others more rights than they should have.
func (a *hostZip) opensTooMuch(u unpacking) bool {
	return slices.ContainsFunc(a.members, func(m member) bool {
		perm, err := u.permOf(m)
		return err != nil || uint32(m.header.Mode)&0o077&^perm != 0
	})
}

func (a *hostZip) list() []member { return a.members }

func (a *hostZip) namesOwners() bool { return false }

const compareZipScript = openZip + `members=$({ unzip -p "$zip" </dev/null || echo unzip; } | sha256sum) || exit
[ "$members" = "$({ xargs -0 cat -- || echo cat; } | sha256sum)" ]`

func (a *hostZip) compare(ctx context.Context, h runner.Reader, u unpacking, members []member) ([]hostfs.Info, []bool, error) {
	infos, err := hostfs.Survey(ctx, h, u.paths(members), "")
	if err != nil {
		return nil, nil, err
	}
	var files strings.Builder
	same := true
	for i, m := range members {
		if same = same && m.isAt(infos[i], infos[i].Size == m.header.Size); m.header.Typeflag == tar.TypeReg {
			files.WriteString(infos[i].Path + "\x00")
		}
	}
	if same && files.Len() > 0 {
		result, err := h.Read(ctx, runner.Command{Script: compareZipScript, Args: []string{a.path}, Stdin: strings.NewReader(files.String())})
		if same = result.Exit == 0; err != nil {
			return nil, nil, err
		}
	}
	return infos, slices.Repeat([]bool{same}, len(members)), nil
}

func (a *hostZip) extract(ctx context.Context, h runner.Writer, u unpacking, _ []member) error {
	script := openZip + `umask "$3" && CDPATH= cd -- "$2" && exec unzip -oqq "$zip"`
	return h.Do(ctx, runner.Command{Script: script, Args: []string{a.path, u.dest.Path, string(hostfs.Octal(u.dest.Umask | 0o022))}})
}
