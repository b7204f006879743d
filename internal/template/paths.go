package template

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/user"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
)

// Paths here are the controller's, and are taken apart as Python's posixpath does it.

var pathFilters = table{
	"basename": onPath(func(p string) any { return p[strings.LastIndexByte(p, '/')+1:] }),
	"dirname": onPath(func(p string) any {
		head := p[:strings.LastIndexByte(p, '/')+1]
		if trimmed := strings.TrimRight(head, "/"); trimmed != "" {
			return trimmed
		}
		return head
	}),
	"splitext": onPath(func(p string) any {
		extension := path.Ext(strings.TrimLeft(p[strings.LastIndexByte(p, '/')+1:], "."))
		return newTuple(strings.TrimSuffix(p, extension), extension)
	}),
	"normpath":   onPath(func(p string) any { return path.Clean(p) }),
	"realpath":   onPath(func(p string) any { return realPath(must(filepath.Abs(p))) }),
	"expanduser": onPath(expandUser),
	"expandvars": onPath(func(p string) any { return environmentSyntax.ReplaceAllStringFunc(p, expandVariable) }),
	"relpath(start?)": func(c *call) any {
		return must(filepath.Rel(must(filepath.Abs(c.stringOr("start", "."))), must(filepath.Abs(toString(c.input)))))
	},
	"win_splitdrive": onWindowsPath(func(drive, folder, name string) any { return newTuple(drive, folder+name) }),
	"win_basename":   onWindowsPath(func(_, _, name string) any { return name }),
	"win_dirname":    onWindowsPath(func(drive, folder, _ string) any { return drive + cmp.Or(strings.TrimRight(folder, `\/`), folder) }),
	"path_join":      pathJoin,
	"commonpath":     commonPath,
	"fileglob": onPath(func(pattern string) any {
		files := &list{}
		for _, found := range must(filepath.Glob(pattern)) {
			hidden := strings.HasPrefix(filepath.Base(found), ".") && !strings.HasPrefix(filepath.Base(pattern), ".")
			if info := stat(os.Stat, found); info != nil && info.Mode().IsRegular() && !hidden {
				files.raw = append(files.raw, found)
			}
		}
		return files
	}),
}

var pathTests = table{
	"abs|is_abs":       onPath(func(p string) any { return path.IsAbs(p) }),
	"exists":           hasMode(os.Stat, func(fs.FileMode) bool { return true }),
	"link_exists":      hasMode(os.Lstat, func(fs.FileMode) bool { return true }),
	"file|is_file":     hasMode(os.Stat, fs.FileMode.IsRegular),
	"directory|is_dir": hasMode(os.Stat, fs.FileMode.IsDir),
	"link|is_link":     hasMode(os.Lstat, func(mode fs.FileMode) bool { return mode&fs.ModeSymlink != 0 }),
	"mount|is_mount":   onPath(isMount),
	"same_file|is_same_file(other)": func(c *call) any {
		return os.SameFile(must(os.Stat(toString(c.input))), must(os.Stat(toString(c.arg("other")))))
	},
}

func onPath(do func(string) any) func(*call) any {
	return func(c *call) any { return do(toString(c.input)) }
}

var windowsPath = regexp.MustCompile(`(?s)^(.:|[\\/]{2}[^\\/]+[\\/][^\\/]+)?(.*[\\/])?(.*)$`)

func onWindowsPath(do func(drive, folder, name string) any) func(*call) any {
	return onPath(func(p string) any {
		m := windowsPath.FindStringSubmatch(p)
		return do(m[1], m[2], m[3])
	})
}

// stat gives nil only for a path that clearly is not there.
func stat(read func(string) (fs.FileInfo, error), p string) fs.FileInfo {
	info, err := read(p)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return must(info, err)
}

func hasMode(read func(string) (fs.FileInfo, error), is func(fs.FileMode) bool) func(*call) any {
	return onPath(func(p string) any {
		info := stat(read, p)
		return info != nil && is(info.Mode())
	})
}

// realPath follows the links in as much of an absolute path as exists.
func realPath(p string) string {
	checkNesting(strings.Count(p, "/"))
	if resolved, err := filepath.EvalSymlinks(p); err == nil {
		return resolved
	} else if filepath.Dir(p) == p {
		return p
	}
	return filepath.Join(realPath(filepath.Dir(p)), filepath.Base(p))
}

func expandUser(p string) any {
	first, _, _ := strings.Cut(p, "/")
	if first == "~" {
		return strings.TrimSuffix(must(os.UserHomeDir()), "/") + p[1:]
	}
	if name, ok := strings.CutPrefix(first, "~"); ok {
		if account, err := user.Lookup(name); err == nil {
			return account.HomeDir + p[len(first):]
		}
	}
	return p
}

var environmentSyntax = regexp.MustCompile(`\$(\w+|\{[^}]*\})`)

func expandVariable(reference string) string {
	if v, ok := os.LookupEnv(strings.Trim(reference, "${}")); ok {
		return v
	}
	return reference
}

func pathJoin(c *call) any {
	var b textBuilder
	for _, item := range listed(c.input) {
		part := toString(item)
		if path.IsAbs(part) {
			b.Reset()
		} else if b.Len() > 0 && !strings.HasSuffix(b.String(), "/") {
			b.add("/")
		}
		b.add(part)
	}
	return b.String()
}

func commonPath(c *call) any {
	paths := mapped(listed(c.input), func(p any) string { return path.Clean(toString(p)) })
	if len(paths) == 0 {
		fail("there are no paths")
	}
	common := strings.Split(paths[0], "/")
	for _, p := range paths[1:] {
		if path.IsAbs(p) != path.IsAbs(paths[0]) {
			fail("some paths are absolute and some are not")
		}
		parts, shared := strings.Split(p, "/"), 0
		for shared < min(len(parts), len(common)) && parts[shared] == common[shared] {
			shared++
		}
		common = common[:shared]
	}
	if len(common) == 1 && common[0] == "" {
		return "/"
	}
	return strings.Join(common, "/")
}

func isMount(p string) any {
	info := stat(os.Lstat, p)
	if info == nil || !info.IsDir() {
		return false
	}
	parent := must(os.Stat(p + "/.."))
	return os.SameFile(info, parent) || info.Sys().(*syscall.Stat_t).Dev != parent.Sys().(*syscall.Stat_t).Dev
}
