package files

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/runner"
)

// openArchive is an archive on the operator's machine. It is shared by the hosts of a run.
type openArchive struct {
	io.Closer
	bytes   *io.SectionReader
	members []member
}

func (a *openArchive) list() []member { return a.members }

func (a *openArchive) namesOwners() bool { return !isZip(a.bytes) }

func (a *openArchive) compare(ctx context.Context, h runner.Reader, u unpacking, members []member) ([]hostfs.Info, []bool, error) {
	infos, err := hostfs.Survey(ctx, h, u.paths(members), hostfs.SHA256)
	inPlace := make([]bool, len(infos))
	for i, info := range infos {
		inPlace[i] = members[i].isAt(info, info.Digest == members[i].digest)
	}
	return infos, inPlace, err
}

// extract relies on tar to unlink a file before it writes one, which spares a running program.
func (a *openArchive) extract(ctx context.Context, h runner.Writer, u unpacking, members []member) error {
	packed, packing := io.Pipe()
	defer packed.Close()
	go func() { packing.CloseWithError(repack(a.bytes, members, packing)) }()
	options := "-xpf"
	if !u.keepsOwners() || !a.namesOwners() {
		options = "-xpof"
	}
	return h.Do(ctx, runner.Command{Args: []string{"tar", options, "-", "-C", u.dest.Path}, Stdin: packed})
}

func readArchive(file *os.File) (*openArchive, error) {
	size, err := file.Seek(0, io.SeekEnd)
	archive := &openArchive{Closer: file, bytes: io.NewSectionReader(file, 0, size)}
	if err == nil {
		archive.members, err = listMembers(archive.bytes)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return archive, nil
}

// spoolArchive reads an archive that fill writes.
func spoolArchive(fill func(io.Writer) error) (*openArchive, error) {
	file, err := hostfs.Spool()
	if err != nil {
		return nil, err
	}
	if err := fill(file); err != nil {
		file.Close()
		return nil, err
	}
	return readArchive(file)
}

var errNoSource = errors.New("it does not exist on the host")

func (a unarchiveArgs) isURL() bool { return a.RemoteSrc && strings.Contains(a.Src, "://") }

// open leaves an archive on the host there, if the host's tar or unzip can do the work. Any other is read here,
// so that every format works on a host that has only a plain tar.
func (u unpacking) open(ctx context.Context, h runner.Reader) (archive, error) {
	switch {
	case u.isURL():
		return u.download(ctx, h)
	case !u.RemoteSrc:
		return u.openLocal(ctx, h)
	}
	src, err := hostfs.Query{Path: u.Src, Expand: true, Follow: true}.Ask(ctx, h)
	switch {
	case err != nil:
		return nil, err
	case !src.Exists():
		return nil, errNoSource
	case src.Kind != hostfs.Regular:
		return nil, fmt.Errorf("it is a %s", src.Kind)
	}
	if len(u.chosen.transforms) == 0 {
		if listed, err := listTarOnHost(ctx, h, src, u.keepsOwners() && (u.Owner == "" || u.Group == "")); listed != nil || err != nil {
			return listed, err
		}
	}
	if s := u.chosen; len(s.include)+len(s.exclude)+len(s.transforms)+s.strip == 0 && !u.KeepNewer {
		if listed, err := listZipOnHost(ctx, h, src); err != nil || listed != nil && !listed.opensTooMuch(u) {
			return listed, err
		}
	}
	return fetchArchive(ctx, h, src.Path)
}

// versionOf names a file on a host for as long as it stays the same.
func versionOf(h runner.Reader, file hostfs.Info) string {
	return fmt.Sprint(h.Name(), " ", file.Path, " ", file.Inode, file.Size, file.Modified, file.Changed)
}

func (a unarchiveArgs) openLocal(ctx context.Context, h runner.Reader) (*openArchive, error) {
	name, err := h.FindFile("files", a.Src)
	if err != nil {
		return nil, err
	}
	stat, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	return runner.Shared(ctx, h, fmt.Sprint("archive ", name, stat.Size(), stat.ModTime(), a.Decrypt), func() (*openArchive, error) {
		if content, encrypted, err := h.Decrypt(name); a.Decrypt && encrypted {
			return spoolArchive(func(out io.Writer) error {
				if err == nil {
					_, err = out.Write(content)
				}
				return err
			})
		}
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		return readArchive(file)
	})
}

func fetchArchive(ctx context.Context, h runner.Reader, name string) (*openArchive, error) {
	src, err := hostfs.Hash(name).Ask(ctx, h)
	if err != nil {
		return nil, err
	}
	return runner.Shared(ctx, h, "archive "+src.Digest, func() (*openArchive, error) {
		return spoolArchive(func(out io.Writer) error {
			digest := hostfs.SHA256.New()
			command := runner.Command{Args: []string{"cat", "--", src.Path}, Stdout: io.MultiWriter(out, digest)}
			result, err := h.Read(ctx, command)
			if err != nil {
				return err
			}
			if result.Exit == 0 && hostfs.Hex(digest) != src.Digest {
				return errors.New("it changed while it was read")
			}
			return runner.ExitError(command, result)
		})
	})
}

func (a unarchiveArgs) download(ctx context.Context, h runner.Reader) (*openArchive, error) {
	client := httpclient.OnHost(h, httpclient.HostOptions{Stall: 30 * time.Second, TLS: &tls.Config{InsecureSkipVerify: !a.ValidateCerts}})
	digest := hostfs.SHA256.New()
	own, err := spoolArchive(func(out io.Writer) error {
		body, err := httpclient.Get(ctx, client, a.Src)
		if err != nil {
			return err
		}
		defer body.Close()
		_, err = io.Copy(io.MultiWriter(out, digest), body)
		return err
	})
	if err != nil {
		return nil, err
	}
	// Hosts that got the same bytes keep one copy, which the run closes.
	shared, err := runner.Shared(ctx, h, "archive "+hostfs.Hex(digest), func() (*openArchive, error) { return own, nil })
	if shared != own {
		own.Close()
	}
	return shared, err
}
