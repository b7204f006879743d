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

// open reads the archive here, wherever it is. That way every format works on a host that has only
// a plain tar, and planning can compare the members without writing anything there.
func (a unarchiveArgs) open(ctx context.Context, h runner.Reader) (*openArchive, error) {
	switch {
	case a.isURL():
		return a.download(ctx, h)
	case a.RemoteSrc:
		return a.fetch(ctx, h)
	}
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

func (a unarchiveArgs) fetch(ctx context.Context, h runner.Reader) (*openArchive, error) {
	query := hostfs.Hash(a.Src)
	query.Expand = true
	src, err := query.Ask(ctx, h)
	switch {
	case err != nil:
		return nil, err
	case !src.Exists():
		return nil, errNoSource
	case src.Kind != hostfs.Regular:
		return nil, fmt.Errorf("it is a %s", src.Kind)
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
