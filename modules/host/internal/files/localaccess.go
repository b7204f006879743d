package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const aclAttribute = "system.posix_acl_access"

// largestAttribute is Linux's limit for a value, and for the list of names.
const largestAttribute = 64 << 10

// inheritAccess gives a new file on the operator's machine the owner, mode, ACL and extended attributes
// of the one that it will replace.
func inheritAccess(file *os.File, oldName string, old fs.FileInfo) error {
	perm, owner := old.Mode().Perm(), old.Sys().(*syscall.Stat_t)
	if file.Chown(int(owner.Uid), int(owner.Gid)) != nil && file.Chown(-1, int(owner.Gid)) != nil {
		return file.Chmod(perm &^ (0o070 &^ (perm << 3))) // the group is now another
	}
	fd, buffer := int(file.Fd()), make([]byte, largestAttribute)
	_ = unix.Fremovexattr(fd, aclAttribute) // there is one only if the folder hands it down
	size, err := unix.Listxattr(oldName, buffer)
	if errors.Is(err, unix.ENOTSUP) {
		return file.Chmod(perm)
	} else if err != nil {
		return err
	}
	for name := range strings.FieldsFuncSeq(string(buffer[:size]), func(r rune) bool { return r == 0 }) {
		size, err := unix.Getxattr(oldName, name, buffer)
		if err == nil {
			err = unix.Fsetxattr(fd, name, buffer[:size], 0)
		}
		// The system keeps the others to itself.
		if err != nil && (name == aclAttribute || strings.HasPrefix(name, "user.")) {
			return fmt.Errorf("keep the attribute %s of %s: %w", name, oldName, err)
		}
	}
	return file.Chmod(perm)
}
