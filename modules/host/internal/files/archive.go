package files

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// visitor gets each member of an archive. A zip's members are described as a tar's.
type visitor func(header *tar.Header, content io.Reader) error

// walkArchive reads a zip, or a tar that is plain or packed with gzip, bzip2, xz or zstd.
func walkArchive(archive *io.SectionReader, visit visitor) error {
	buffered := bufio.NewReader(io.NewSectionReader(archive, 0, archive.Size()))
	magic, _ := buffered.Peek(512) // a shorter file is judged by what it has
	starts := func(prefix string) bool { return bytes.HasPrefix(magic, []byte(prefix)) }
	var stream io.Reader
	var err error
	switch {
	case isZip(archive):
		return walkZip(archive, visit)
	case starts("\x1f\x8b"):
		stream, err = gzip.NewReader(buffered)
	case starts("BZh"):
		stream = bzip2.NewReader(buffered)
	case starts("\xfd7zXZ\x00"):
		stream, err = xz.NewReader(buffered)
	case starts("\x28\xb5\x2f\xfd"):
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1)); err == nil {
			defer decoder.Close()
		}
		stream = decoder
	case len(magic) < 512:
		return errNoArchive
	default:
		stream = buffered
	}
	if err != nil {
		return err
	}
	return walkTar(stream, visit)
}

func isZip(archive io.ReaderAt) bool {
	var magic [4]byte
	_, err := archive.ReadAt(magic[:], 0)
	return err == nil && (string(magic[:]) == "PK\x03\x04" || string(magic[:]) == "PK\x05\x06")
}

var errNoArchive = errors.New("it is no zip or tar archive")

func walkTar(stream io.Reader, visit visitor) error {
	members := tar.NewReader(stream)
	for first := true; ; first = false {
		header, err := members.Next()
		switch {
		case errors.Is(err, io.EOF):
			// The compression's own checksum comes after the last member.
			_, err := io.Copy(io.Discard, stream)
			return err
		case first && errors.Is(err, tar.ErrHeader):
			return errNoArchive
		case err != nil:
			return err
		case header.Typeflag == tar.TypeXGlobalHeader:
			continue
		}
		if err := visit(header, members); err != nil {
			return err
		}
	}
}

func walkZip(archive *io.SectionReader, visit visitor) error {
	members, err := zip.NewReader(archive, archive.Size())
	if err != nil {
		return err
	}
	for _, member := range members.File {
		if err := visitZipMember(member, visit); err != nil {
			return err
		}
	}
	return nil
}

func visitZipMember(member *zip.File, visit visitor) error {
	content, err := member.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	header := zipHeader(member)
	if header.Typeflag == tar.TypeSymlink {
		var target strings.Builder
		if _, err := io.Copy(&target, io.LimitReader(content, 4096)); err != nil {
			return err
		}
		header.Linkname = target.String()
	}
	return visit(header, content)
}

// zipHeader lacks a link's target, which is its content.
func zipHeader(member *zip.File) *tar.Header {
	mode := member.Mode()
	header := &tar.Header{Name: member.Name, Typeflag: tar.TypeReg, Mode: int64(mode.Perm()), ModTime: member.Modified}
	const madeOnUnix = 3
	if member.CreatorVersion>>8 != madeOnUnix {
		header.Mode = 0o644 // it has no permissions of its own
		if mode.IsDir() {
			header.Mode = 0o755
		}
	}
	switch {
	case mode.IsDir():
		header.Typeflag = tar.TypeDir
	case mode&fs.ModeSymlink != 0:
		header.Typeflag = tar.TypeSymlink
	default:
		header.Size = int64(member.UncompressedSize64)
	}
	return header
}
