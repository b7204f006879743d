package hostfs

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Kind is what a path is.
type Kind string

// The kinds of path.
const (
	Missing     Kind = "absent"
	Regular     Kind = "file"
	Directory   Kind = "directory"
	Symlink     Kind = "link"
	Socket      Kind = "socket"
	Pipe        Kind = "pipe"
	BlockDevice Kind = "block device"
	CharDevice  Kind = "character device"
)

var kindOfTypeBits = map[uint64]Kind{
	0o10: Regular, 0o04: Directory, 0o12: Symlink, 0o14: Socket, 0o01: Pipe, 0o06: BlockDevice, 0o02: CharDevice,
}

// Info is what a Query found.
type Info struct {
	// Path is the query's path after expansion, and after links if they were followed.
	Path string
	Kind Kind
	// Content and Digest are those of a regular file, if they were asked for.
	Content    string
	HasContent bool
	Digest     string
	// Target is a link's text. Via is the link that was followed to get here, if any.
	Target string
	Via    *Info

	Perm                                    uint32
	UID, GID                                int
	Owner, Group                            string // empty for an id without a name
	Size                                    int64
	Device, Inode, Links, Blocks, BlockSize uint64
	Accessed, Modified, Changed             time.Time
	Readable, Writable, Executable          bool

	// ParentExists says, for a missing path, whether its folder is there.
	ParentExists bool
	// Umask is that of the user who runs the task.
	Umask uint32
	Extra map[string]string

	// What the host said about the query's Attrs.
	userIDs, groupIDs map[string]int
	label, flags      string
}

// Exists reports whether anything is at the path.
func (i Info) Exists() bool { return i.Kind != Missing }

// statusFormat is the format for stat -c that parseStatus reads. No field can hold a slash.
const statusFormat = "%s/%f/%u/%g/%d/%i/%h/%b/%o/%X/%Y/%Z/%x/%y/%z/%U/%G"

// steadyStatusFormat leaves out the time of the last access.
const steadyStatusFormat = "%s/%f/%u/%g/%d/%i/%h/%b/%o/0/%Y/%Z//%y/%z/%U/%G"

// briefStatusFormat leaves out the long form of the times, which is most of a line.
const briefStatusFormat = "%s/%f/%u/%g/%d/%i/%h/%b/%o/%X/%Y/%Z////%U/%G"

// parseStatus reads a line in statusFormat. An empty one is a missing path.
func parseStatus(path, status string) (Info, error) {
	info := Info{Path: path, Kind: Missing}
	if status == "" {
		return info, nil
	}
	fields := strings.Split(status, "/")
	if len(fields) != strings.Count(statusFormat, "/")+1 {
		return info, fmt.Errorf("stat printed %q for %s", status, path)
	}
	var problem error
	number := func(index, base int) uint64 {
		n, err := strconv.ParseUint(fields[index], base, 64)
		problem = errors.Join(problem, err)
		return n
	}
	moment := func(index int) time.Time {
		seconds, err := strconv.ParseInt(fields[index], 10, 64)
		problem = errors.Join(problem, err)
		// Only the long form has the fraction and the host's time zone.
		long, _ := time.Parse("2006-01-02 15:04:05.999999999 -0700", fields[index+3])
		return time.Unix(seconds, int64(long.Nanosecond())).In(long.Location())
	}
	name := func(index int) string {
		if fields[index] == "UNKNOWN" {
			return ""
		}
		return fields[index]
	}
	mode := number(1, 16)
	info.Kind, info.Perm, info.Size = kindOfTypeBits[mode>>12], uint32(mode&0o7777), int64(number(0, 10))
	info.UID, info.GID, info.Owner, info.Group = int(number(2, 10)), int(number(3, 10)), name(15), name(16)
	info.Device, info.Inode, info.Links = number(4, 10), number(5, 10), number(6, 10)
	info.Blocks, info.BlockSize = number(7, 10), number(8, 10)
	info.Accessed, info.Modified, info.Changed = moment(9), moment(10), moment(11)
	if problem != nil || info.Kind == "" {
		return info, fmt.Errorf("stat printed %q for %s", status, path)
	}
	return info, nil
}
