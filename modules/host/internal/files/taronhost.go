package files

import (
	"archive/tar"
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// hostTar is a tar on the host that GNU tar lists, compares and unpacks there.
type hostTar struct {
	path    string
	members []member
}

// Only GNU's has these options, so any other tar fails before it reads or writes.
const gnuTarScript = `unset TAR_OPTIONS; export LC_ALL=C
umask "$1"; shift
exec tar --force-local --quoting-style=c "$@"`

func gnuTar(umask uint32, args ...string) runner.Command {
	return runner.Command{Script: gnuTarScript, Args: append([]string{string(hostfs.Octal(umask))}, args...)}
}

// listTarOnHost gives nil if the host lacks the tools, or the archive has what tar's listing does not tell
// beyond doubt. Owners are listed by name; withIDs asks for their numbers too.
func listTarOnHost(ctx context.Context, h runner.Reader, src hostfs.Info, withIDs bool) (*hostTar, error) {
	return runner.Shared(ctx, h, fmt.Sprint("tar ", versionOf(h, src), withIDs), func() (*hostTar, error) {
		members, err := listByTar(ctx, h, src.Path)
		named := func(m member) bool {
			return cmp.Or(m.header.Uname, "root") != "root" || cmp.Or(m.header.Gname, "root") != "root"
		}
		if len(members) == 0 || err != nil {
			return nil, err
		}
		if withIDs && slices.ContainsFunc(members, named) {
			numbered, err := listByTar(ctx, h, src.Path, "--numeric-owner")
			if len(numbered) != len(members) {
				return nil, err
			}
			for i, m := range numbered {
				members[i].header.Uid, members[i].header.Gid = m.header.Uid, m.header.Gid
			}
		}
		return &hostTar{src.Path, members}, nil
	})
}

func listByTar(ctx context.Context, h runner.Reader, name string, options ...string) ([]member, error) {
	var listing strings.Builder
	command := gnuTar(0o077, append(options, "--full-time", "--utc", "-tvf", name)...)
	command.Stdout = &listing
	result, err := h.Read(ctx, command)
	if err != nil || result.Exit != 0 {
		return nil, err
	}
	return parseTarListing(listing.String()), nil
}

var listedMember = regexp.MustCompile(`^([-dlh])([-rwxsStT]{9}) ([^/"]*)/([^/"]*?) +(\d+) (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)(?:\.\d+)? +` +
	`("(?:[^"\\]|\\.)*")(?:(?: -> | link to )("(?:[^"\\]|\\.)*"))?\n$`)

var typeOfLetter = map[string]byte{"-": tar.TypeReg, "d": tar.TypeDir, "l": tar.TypeSymlink, "h": tar.TypeLink}

// parseTarListing gives nil unless each line is a plain member with a relative name of its own.
func parseTarListing(listing string) (members []member) {
	seen := map[string]bool{}
	for line := range strings.Lines(listing) {
		match := listedMember.FindStringSubmatch(line)
		if match == nil {
			return nil
		}
		header := tar.Header{Typeflag: typeOfLetter[match[1]], Mode: listedMode(match[2])}
		header.Uname, header.Uid = nameOrID(match[3])
		header.Gname, header.Gid = nameOrID(match[4])
		var errs [4]error
		header.Size, errs[0] = strconv.ParseInt(match[5], 10, 64)
		header.ModTime, errs[1] = time.Parse(time.DateTime, match[6])
		if header.Name, errs[2] = strconv.Unquote(match[7]); match[8] != "" {
			header.Linkname, errs[3] = strconv.Unquote(match[8])
		}
		name := path.Clean(header.Name)
		if errs != [4]error{} || seen[name] || path.IsAbs(name) || header.Typeflag == tar.TypeLink && path.IsAbs(header.Linkname) {
			return nil
		}
		members, seen[name] = append(members, member{index: len(members), header: header}), true
	}
	return members
}

func nameOrID(text string) (name string, id int) {
	if id, err := strconv.Atoi(text); err == nil {
		return "", id
	}
	return text, 0
}

// listedMode reads rwxr-sr-x.
func listedMode(letters string) (mode int64) {
	for i, letter := range letters {
		if strings.ContainsRune("rwxst", letter) {
			mode |= 0o400 >> i
		}
		if strings.ContainsRune("sStT", letter) {
			mode |= 0o4000 >> (i / 3)
		}
	}
	return mode
}

func (a *hostTar) list() []member { return a.members }

func (a *hostTar) namesOwners() bool { return true }

// on has tar work on these members alone. They are in its order, which spares it a search for each.
func (a *hostTar) on(u unpacking, members []member, umask uint32, options ...string) runner.Command {
	var names strings.Builder
	for _, m := range members {
		names.WriteString(m.header.Name + "\x00")
	}
	command := gnuTar(umask, append(options, "-f", a.path, "-C", u.dest.Path, fmt.Sprint("--strip-components=", u.chosen.strip),
		"--same-order", "--no-recursion", "--no-wildcards", "--no-unquote", "--null", "-T", "-")...)
	command.Stdin = strings.NewReader(names.String())
	return command
}

var (
	attributeDiffers = regexp.MustCompile(`: (Mode|Uid|Gid|Mod time) differs\n$`)
	contentDiffers   = regexp.MustCompile(`(?s)^(.*): (Contents differ|Size differs)\n$`)
)

func (a *hostTar) compare(ctx context.Context, h runner.Reader, u unpacking, members []member) ([]hostfs.Info, []bool, error) {
	infos, err := hostfs.Survey(ctx, h, u.paths(members), "")
	if err != nil {
		return nil, nil, err
	}
	var alike []member
	for i, m := range members {
		if m.header.Typeflag == tar.TypeReg && infos[i].Kind == hostfs.Regular && infos[i].Size == m.header.Size {
			alike = append(alike, m)
		}
	}
	same, err := a.sameFiles(ctx, h, u, alike)
	inPlace, byName := make([]bool, len(members)), map[string]hostfs.Info{}
	for i, m := range members {
		if target := byName[m.header.Linkname]; m.header.Typeflag == tar.TypeLink {
			same[m.name] = same[m.header.Linkname] && target.Device == infos[i].Device && target.Inode == infos[i].Inode
		}
		inPlace[i], byName[m.name] = m.isAt(infos[i], same[m.name]), infos[i]
	}
	return infos, inPlace, err
}

// sameFiles has the names of the files that have their member's content. If tar says anything that is
// not understood, none counts as the same.
func (a *hostTar) sameFiles(ctx context.Context, h runner.Reader, u unpacking, files []member) (map[string]bool, error) {
	same := map[string]bool{}
	if len(files) == 0 {
		return same, nil
	}
	var report strings.Builder
	command := a.on(u, files, 0o077, "--compare")
	command.Stdout = &report
	result, err := h.Read(ctx, command)
	if err != nil || result.Exit > 1 || result.Exit == 1 && report.Len() == 0 || strings.Contains(result.Stderr, "Cannot") {
		return same, err
	}
	for _, m := range files {
		same[m.name] = true
	}
	for line := range strings.Lines(report.String()) {
		if attributeDiffers.MatchString(line) {
			continue
		}
		match := contentDiffers.FindStringSubmatch(line)
		if match == nil {
			return map[string]bool{}, nil
		}
		name, err := strconv.Unquote(match[1])
		if err != nil {
			name = match[1]
		}
		if name = path.Clean(name); !same[name] {
			return map[string]bool{}, nil
		}
		same[name] = false
	}
	return same, nil
}

// extract gives no member more rights than it should have; the rest of them is set afterwards.
func (a *hostTar) extract(ctx context.Context, h runner.Writer, u unpacking, members []member) error {
	var withheld uint32
	for _, m := range members {
		if m.header.Typeflag != tar.TypeSymlink {
			withheld |= uint32(m.header.Mode) &^ m.perm
		}
		if u.Owner+u.Group != "" || !u.keepsOwners() {
			withheld |= uint32(m.header.Mode) & 0o6000 // until it has its owner
		}
	}
	options, umask := []string{"--extract", "--same-permissions"}, u.dest.Umask
	if withheld != 0 {
		options[1], umask = "--no-same-permissions", umask|withheld&0o077
	}
	if umask != u.dest.Umask {
		if err := a.makeUnlistedFolders(ctx, h, u, members); err != nil {
			return err
		}
	}
	if !u.keepsOwners() || u.Owner != "" {
		options = append(options, "--no-same-owner")
	}
	return h.Do(ctx, a.on(u, members, umask, options...))
}

// makeUnlistedFolders gives the usual mode to the folders that are no members, which tar would make by its umask.
func (a *hostTar) makeUnlistedFolders(ctx context.Context, h runner.Writer, u unpacking, members []member) error {
	var unlisted strings.Builder
	known := map[string]bool{".": true}
	for _, m := range members {
		known[m.name] = true
	}
	for _, m := range members {
		for folder := path.Dir(m.name); folder != "."; folder = path.Dir(folder) {
			if !known[folder] {
				known[folder] = true
				unlisted.WriteString(path.Join(u.dest.Path, folder) + "\x00")
			}
		}
	}
	if unlisted.Len() == 0 {
		return nil
	}
	return h.Do(ctx, runner.Command{Args: []string{"xargs", "-0", "mkdir", "-p", "--"}, Stdin: strings.NewReader(unlisted.String())})
}
