package bridge

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// source is a file's content. Payloads share it, so that it is hashed and compressed once.
type source struct {
	data     []byte
	digest   string
	deflated func() []byte
	// uses are the collections whose module_utils it imports.
	uses func() []string
}

func newSource(data []byte) *source {
	return &source{data: data, digest: fmt.Sprintf("%x", sha256.Sum256(data)),
		deflated: sync.OnceValue(func() []byte {
			var packed bytes.Buffer
			w := deflaters.Get().(*flate.Writer)
			defer deflaters.Put(w)
			w.Reset(&packed)
			_, _ = w.Write(data) // into memory
			_ = w.Close()
			return packed.Bytes()
		}),
		uses: sync.OnceValue(func() (collections []string) {
			for _, m := range collectionImport.FindAllSubmatch(data, -1) {
				collections = append(collections, string(m[1]))
			}
			return collections
		})}
}

var (
	deflaters = sync.Pool{New: func() any {
		w, _ := flate.NewWriter(nil, flate.DefaultCompression) // the level is valid
		return w
	}}
	collectionImport = regexp.MustCompile(`ansible_collections\.(\w+\.\w+)\.plugins`)
)

func (c *Catalog) read(path string) (*source, error) {
	return c.sources.get(path, func() (*source, error) {
		data, err := os.ReadFile(path)
		return newSource(data), err
	})
}

// payload is the one file that a host needs to run a module. Its content is only made for a host that lacks it.
type payload struct {
	digest  string
	content func() ([]byte, error)
}

//go:embed launch.py
var launcher []byte

//go:embed resident.py
var resident []byte

func (m *Module) payload() (*payload, error) {
	return m.payloads.get(struct{}{}, func() (*payload, error) {
		if m.style != pythonModule {
			return &payload{m.source.digest, func() ([]byte, error) { return m.source.data, nil }}, nil
		}
		files, entry, err := m.pythonFiles()
		if err != nil {
			return nil, err
		}
		// launch.py reads this: the module to run, then each file's digest, under which the host keeps its compiled code.
		index := []string{strings.ReplaceAll(strings.TrimSuffix(entry, ".py"), "/", ".")}
		files["__main__.py"], files["runner_resident.py"] = newSource(launcher), newSource(resident)
		for _, name := range slices.Sorted(maps.Keys(files)) {
			index = append(index, files[name].digest+" "+name)
		}
		files["index"] = newSource([]byte(strings.Join(index, "\n")))
		return &payload{files["index"].digest, sync.OnceValues(func() ([]byte, error) { return pack(files) })}, nil
	})
}

// pythonFiles are the module and all the module_utils that it may import, by their names in the archive.
func (m *Module) pythonFiles() (files map[string]*source, entry string, err error) {
	c := m.catalog
	collection, short := splitName(m.Name)
	entry = strings.ReplaceAll(short, ".", "/") + ".py"
	wanted := []string{core}
	switch collection {
	case "":
		entry = "ansible/legacy/" + entry
	case core:
		entry = "ansible/modules/" + entry
	default:
		entry, wanted = packageOf(collection)+"/plugins/modules/"+entry, append(wanted, collection)
	}
	files, wanted = map[string]*source{entry: m.source}, append(wanted, m.source.uses()...)
	add := func(dir, under string) error {
		for _, file := range c.files(dir) {
			name := path.Join(under, file)
			if files[name] != nil || path.Ext(name) != ".py" {
				continue
			}
			if files[name], err = c.read(filepath.Join(dir, file)); err != nil {
				return err
			}
			wanted = append(wanted, files[name].uses()...)
		}
		return nil
	}
	if m.owner != "" {
		for _, dir := range c.localFolders(ModuleUtils, m.owner) {
			if err := add(dir, "ansible/module_utils"); err != nil {
				return nil, "", err
			}
		}
	}
	for i := 0; i < len(wanted); i++ {
		if slices.Index(wanted, wanted[i]) < i {
			continue
		}
		under := packageOf(wanted[i]) + "/plugins/module_utils"
		if wanted[i] == core {
			under = "ansible/module_utils"
		}
		// A collection that is not installed may be one that the module can do without.
		if dir, missing := c.pluginFolder(wanted[i], ModuleUtils); missing == nil {
			if err := add(dir, under); err != nil {
				return nil, "", err
			}
		}
	}
	empty := newSource(nil)
	for _, name := range slices.Collect(maps.Keys(files)) {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if files[dir+"/__init__.py"] == nil {
				files[dir+"/__init__.py"] = empty
			}
		}
	}
	return files, entry, nil
}

func packageOf(collection string) string {
	return "ansible_collections/" + strings.Replace(collection, ".", "/", 1)
}

func pack(files map[string]*source) ([]byte, error) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file := files[name]
		const utf8Name = 0x800
		w, err := archive.CreateRaw(&zip.FileHeader{Name: name, Method: zip.Deflate, Flags: utf8Name, CRC32: crc32.ChecksumIEEE(file.data),
			CompressedSize64: uint64(len(file.deflated())), UncompressedSize64: uint64(len(file.data))})
		if err == nil {
			_, err = w.Write(file.deflated())
		}
		if err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return packed.Bytes(), err
}
