package files

import (
	"context"
	"strconv"
	"strings"
	"time"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

type statArgs struct {
	Path          string `yaml:"path" aliases:"dest,name" required:"true" doc:"The path to describe."`
	Follow        bool   `yaml:"follow" doc:"Describe what a link leads to."`
	GetChecksum   bool   `yaml:"get_checksum" default:"true" doc:"Return a readable file's checksum."`
	Algorithm     string `yaml:"checksum_algorithm" aliases:"checksum,checksum_algo" default:"sha1" choices:"md5,sha1,sha224,sha256,sha384,sha512" doc:"The kind of checksum."`
	GetMime       bool   `yaml:"get_mime" aliases:"mime,mime_type,mime-type" default:"true" doc:"Return mimetype and charset, which are unknown on a host without the file program."`
	GetAttributes bool   `yaml:"get_attributes" aliases:"attr,attributes" default:"true" doc:"Return the flags that lsattr shows."`
}

const (
	statBasics = `[ -L "$path" ] && [ -z "$follow" ] && printed source readlink -f -- "$path"
[ -b "$path" ] || [ -c "$path" ] && printed device stat ${follow:+-L} -c '%t %T' -- "$path"
`
	statMime = `command -v file >/dev/null && printed mime file -b --mime-type --mime-encoding -- "$path"
`
	statFlags = `command -v lsattr >/dev/null && printed lsattr lsattr -vd -- "$path"
`
	// Up to this size, sending a file is cheaper than starting a program to hash it.
	hashHereUpTo = 1024
)

func planStat(ctx context.Context, h runner.Reader, a statArgs) (runner.Plan, error) {
	query := hostfs.Query{Path: a.Path, Expand: true, Follow: a.Follow, IfReadable: true, Accessed: true, Extra: statBasics}
	if a.GetChecksum {
		query.Hash, query.ReadUpTo = hostfs.Algorithm(a.Algorithm), hashHereUpTo
	}
	if a.GetMime {
		query.Extra += statMime
	}
	if a.GetAttributes {
		query.Extra += statFlags
	}
	info, err := query.Ask(ctx, h)
	if err != nil {
		return runner.Plan{}, err
	}
	stat := value.NewDict("exists", info.Exists())
	if info.Exists() {
		stat.Update(statValues(info))
		if a.GetMime {
			stat.Update(mimeValues(info.Extra["mime"]))
		}
		if a.GetAttributes {
			stat.Update(flagValues(info.Extra["lsattr"]))
		}
	}
	return runner.Plan{Values: value.NewDict("stat", stat)}, nil
}

func statValues(info hostfs.Info) *runner.Dict {
	seconds := func(t time.Time) float64 { return float64(t.Unix()) + float64(t.Nanosecond())/1e9 }
	if info.Via != nil {
		info.Path = info.Via.Path
	}
	stat := value.NewDict("path", info.Path, "mode", string(hostfs.Octal(info.Perm)),
		"isdir", info.Kind == hostfs.Directory, "ischr", info.Kind == hostfs.CharDevice, "isblk", info.Kind == hostfs.BlockDevice,
		"isreg", info.Kind == hostfs.Regular, "isfifo", info.Kind == hostfs.Pipe, "islnk", info.Kind == hostfs.Symlink,
		"issock", info.Kind == hostfs.Socket, "uid", info.UID, "gid", info.GID, "size", int(info.Size),
		"inode", int(info.Inode), "dev", int(info.Device), "nlink", int(info.Links),
		"atime", seconds(info.Accessed), "mtime", seconds(info.Modified), "ctime", seconds(info.Changed),
		"isuid", info.Perm&0o4000 != 0, "isgid", info.Perm&0o2000 != 0,
		"blocks", int(info.Blocks), "block_size", int(info.BlockSize), "device_type", deviceNumber(info.Extra["device"]),
		"readable", info.Readable, "writeable", info.Writable, "executable", info.Executable)
	for i, name := range []string{"rusr", "wusr", "xusr", "rgrp", "wgrp", "xgrp", "roth", "woth", "xoth"} {
		stat.Set(name, info.Perm&(0o400>>i) != 0)
	}
	for _, pair := range [][2]string{{"pw_name", info.Owner}, {"gr_name", info.Group}, {"checksum", info.Digest},
		{"lnk_target", info.Target}, {"lnk_source", strings.TrimSuffix(info.Extra["source"], "\n")}} {
		if pair[1] != "" {
			stat.Set(pair[0], pair[1])
		}
	}
	return stat
}

// deviceNumber joins a major and a minor number, in hex, as Linux does.
func deviceNumber(text string) int {
	majorText, minorText, _ := strings.Cut(strings.TrimSpace(text), " ")
	major, _ := strconv.ParseInt(majorText, 16, 64)
	minor, _ := strconv.ParseInt(minorText, 16, 64)
	return int(major<<8 | minor&0xff | minor&^0xff<<12)
}

func mimeValues(printed string) *runner.Dict {
	mimetype, charset, known := strings.Cut(strings.TrimSpace(printed), "; charset=")
	if !known {
		mimetype, charset = "unknown", "unknown"
	}
	return value.NewDict("mimetype", mimetype, "charset", charset)
}

var flagNames = map[rune]string{
	'A': "noatime", 'a': "append", 'c': "compressed", 'C': "nocow", 'd': "nodump", 'D': "dirsync", 'e': "extents",
	'E': "encrypted", 'i': "immutable", 'I': "indexed", 'j': "journalled", 'N': "inline", 's': "zero", 'S': "synchronous",
	't': "notail", 'T': "blockroot", 'u': "undelete",
}

func flagValues(printed string) *runner.Dict {
	var version any
	flags, names := "", []any{}
	if fields := strings.Fields(printed); len(fields) > 2 {
		version, flags = fields[0], strings.ReplaceAll(fields[1], "-", "")
	}
	for _, flag := range flags {
		if name, known := flagNames[flag]; known {
			names = append(names, name)
		}
	}
	return value.NewDict("version", version, "attributes", names, "attr_flags", flags)
}
