package files

import (
	"archive/tar"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// member is one entry of an archive.
type member struct {
	index  int // its place in the archive
	header tar.Header
	digest string
	// name is where it goes, relative to dest.
	name string
	// perm is the mode that it should have there. So are owner and group, as ids, unless empty.
	perm         uint32
	owner, group string
	// kept says that a newer file is left in its place.
	kept bool
}

func listMembers(archive *io.SectionReader) ([]member, error) {
	var members []member
	digests := map[string]string{}
	err := walkArchive(archive, func(header *tar.Header, content io.Reader) error {
		digest := hostfs.SHA256.New()
		if _, err := io.Copy(digest, content); err != nil {
			return err
		}
		m := member{index: len(members), header: *header, digest: hostfs.Hex(digest)}
		if header.Typeflag == tar.TypeLink {
			m.digest = digests[path.Clean(header.Linkname)]
		}
		members, digests[path.Clean(header.Name)] = append(members, m), m.digest
		return nil
	})
	return members, err
}

// selection says which members are unpacked, and under which names.
type selection struct {
	include, exclude []string
	strip            int
	transforms       []transform
	ownUser          bool // --no-same-owner
}

// addOptions reads the options of tar and unzip that have a meaning here.
func (s *selection) addOptions(options []string) error {
	for i := 0; i < len(options); i++ {
		name, argument, joined := strings.Cut(options[i], "=")
		if !joined && slices.Contains([]string{"--strip-components", "--strip", "--exclude", "--transform", "--xform"}, name) && i+1 < len(options) {
			i++
			argument = options[i]
		}
		switch name {
		case "--strip-components", "--strip":
			count, err := strconv.Atoi(argument)
			if s.strip = count; err != nil || count < 0 {
				return fmt.Errorf("%s needs a count, not %q", name, argument)
			}
		case "--exclude":
			s.exclude = append(s.exclude, argument)
		case "--transform", "--xform":
			transforms, err := parseTransforms(argument)
			if err != nil {
				return fmt.Errorf("%s %s: %w", name, argument, err)
			}
			s.transforms = append(s.transforms, transforms...)
		case "--no-same-owner":
			s.ownUser = true
		case "--wildcards", "--overwrite", "--show-stored-names": // so it is anyway
		default:
			if strings.HasPrefix(name, "-") {
				return runner.Hint(fmt.Errorf("extra_opts cannot have %s", name),
					"it takes --strip-components, --transform, --exclude, --no-same-owner and members' names; for more, run tar as a command")
			}
			s.include = append(s.include, options[i])
		}
	}
	return nil
}

var globToRegexp = strings.NewReplacer(`\*`, ".*", `\?`, ".", `\[!`, "[^", `\[`, "[", `\]`, "]")

// memberPatterns match as tar's do: * crosses slashes, and a folder brings what it holds.
func memberPatterns(globs []string, start string) ([]*regexp.Regexp, error) {
	patterns := make([]*regexp.Regexp, len(globs))
	for i, glob := range globs {
		var err error
		if patterns[i], err = regexp.Compile("(?s)" + start + globToRegexp.Replace(regexp.QuoteMeta(path.Clean(glob))) + "(/|$)"); err != nil {
			return nil, fmt.Errorf("%q is no valid pattern", glob)
		}
	}
	return patterns, nil
}

// rename transforms and strips a name. It is empty if nothing is left.
func (s selection) rename(name string, scope rune) (string, error) {
	parts := strings.FieldsFunc(transformed(s.transforms, name, scope), func(r rune) bool { return r == '/' })
	if slices.Contains(parts, "..") {
		return "", fmt.Errorf("its member %q would land outside dest", name)
	}
	if name = path.Join(parts[min(s.strip, len(parts)):]...); name == "." {
		return "", nil
	}
	return name, nil
}

// choose names the members to unpack. Of two with one name, the later counts.
func (s selection) choose(members []member) ([]member, error) {
	include, err := memberPatterns(s.include, "^")
	if err != nil {
		return nil, err
	}
	exclude, err := memberPatterns(s.exclude, "(^|/)")
	if err != nil {
		return nil, err
	}
	var chosen []member
	latest, used := map[string]member{}, make([]bool, len(include))
	for _, m := range members {
		stored, wanted := path.Clean(m.header.Name), len(include) == 0
		for i, pattern := range include {
			if pattern.MatchString(stored) {
				wanted, used[i] = true, true
			}
		}
		if !wanted || slices.ContainsFunc(exclude, func(pattern *regexp.Regexp) bool { return pattern.MatchString(stored) }) {
			continue
		}
		if m.name, err = s.rename(m.header.Name, ownNames); err == nil && m.header.Typeflag == tar.TypeLink {
			m.header.Linkname, err = s.rename(m.header.Linkname, hardLinkTargets)
		} else if m.header.Typeflag == tar.TypeSymlink {
			m.header.Linkname = transformed(s.transforms, m.header.Linkname, symlinkTargets)
		}
		if err != nil {
			return nil, err
		}
		if m.name != "" {
			chosen, latest[m.name] = append(chosen, m), m
		}
	}
	if unused := slices.Index(used, false); unused >= 0 {
		return nil, fmt.Errorf("it has no member %s", s.include[unused])
	}
	chosen = slices.DeleteFunc(chosen, func(m member) bool { return latest[m.name].index != m.index })
	return chosen, refuseEscapes(chosen, latest)
}

// refuseEscapes finds a member that is reached through one of the archive's own links.
func refuseEscapes(chosen []member, byName map[string]member) error {
	for _, m := range chosen {
		if _, found := byName[m.header.Linkname]; m.header.Typeflag == tar.TypeLink && !found {
			return fmt.Errorf("its member %q is a hard link to a file that is not unpacked", m.header.Name)
		}
		for folder := path.Dir(m.name); folder != "."; folder = path.Dir(folder) {
			if above, found := byName[folder]; found && above.header.Typeflag != tar.TypeDir {
				return fmt.Errorf("its member %q lies under %q, which is no directory", m.header.Name, folder)
			}
		}
	}
	return nil
}

var kindOfMember = map[byte]hostfs.Kind{
	tar.TypeDir: hostfs.Directory, tar.TypeSymlink: hostfs.Symlink, tar.TypeFifo: hostfs.Pipe,
	tar.TypeChar: hostfs.CharDevice, tar.TypeBlock: hostfs.BlockDevice,
}

// isAt reports whether the host has the member, whatever its attributes. A link may stand for a folder.
func (m member) isAt(info hostfs.Info, sameContent bool) bool {
	switch kind := kindOfMember[m.header.Typeflag]; kind {
	case "":
		return info.Kind == hostfs.Regular && sameContent
	case hostfs.Symlink:
		return info.Kind == kind && info.Target == m.header.Linkname
	case hostfs.Directory:
		return info.Kind == kind || info.Kind == hostfs.Symlink
	default:
		return info.Kind == kind
	}
}

// repack writes the members as a plain tar.
func repack(archive *io.SectionReader, members []member, out io.Writer) error {
	packed, index := tar.NewWriter(out), -1
	err := walkArchive(archive, func(_ *tar.Header, content io.Reader) error {
		if index++; len(members) == 0 || members[0].index != index {
			return nil
		}
		m, from := members[0], members[0].header
		header := tar.Header{Typeflag: from.Typeflag, Name: m.name, Linkname: from.Linkname, Size: from.Size,
			Mode: int64(m.perm), ModTime: from.ModTime, Devmajor: from.Devmajor, Devminor: from.Devminor, Format: tar.FormatGNU}
		// Without an id, tar is told to leave the member to whoever unpacks it.
		header.Uid, _ = strconv.Atoi(m.owner)
		header.Gid, _ = strconv.Atoi(m.group)
		if header.Typeflag == tar.TypeGNUSparse {
			header.Typeflag = tar.TypeReg
		}
		members = members[1:]
		if err := packed.WriteHeader(&header); err != nil {
			return err
		}
		_, err := io.Copy(packed, content)
		return err
	})
	if err != nil {
		return err
	}
	return packed.Close()
}
