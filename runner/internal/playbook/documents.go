package playbook

import (
	"bytes"
	"hash/maphash"
	"maps"
	"os"
	"slices"
	"sync"

	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
)

// document is a file as it was last parsed.
type document struct {
	node *yamlfile.Node
	vars func() (*value.Dict, error)
	sum  uint64 // of the text
	// once is a pipe, or no file at all: it cannot be read again.
	once bool
}

var sumSeed = maphash.MakeSeed()

func (l *Loader) newDocument(node *yamlfile.Node, text []byte, once bool) *document {
	return &document{node: node, sum: maphash.Bytes(sumSeed, text), once: once,
		vars: sync.OnceValues(func() (*value.Dict, error) { return l.Vars(node) })}
}

func documentIn(cache *sync.Map, path string) *document {
	found, _ := cache.Load(path)
	known, _ := found.(*document)
	return known
}

// document parses a file again if its text has changed, since a task may write what a later one includes.
func (l *Loader) document(path string) (*document, error) {
	known := documentIn(&l.files, path)
	if known != nil && known.once {
		return known, nil
	}
	if known == nil {
		known = documentIn(&l.ahead, path)
	}
	shown := DisplayPath(path)
	text, err := l.readText(shown)
	if err != nil {
		return nil, err
	}
	if known == nil || known.sum != maphash.Bytes(sumSeed, text) {
		node, err := l.Parse(shown, text)
		if err != nil {
			return &document{node: node}, err
		}
		known = l.newDocument(node, text, !isRegular(path))
	}
	l.files.Store(path, known)
	return known, nil
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// Read returns a YAML file's document.
func (l *Loader) Read(path string) (*yamlfile.Node, error) {
	d, err := l.document(path)
	if d == nil {
		return nil, err
	}
	return d.node, err
}

// Read looks at each file once in one piece of loading.
func (p *parser) Read(path string) (*yamlfile.Node, error) {
	if node := p.read[path]; node != nil {
		return node, nil
	}
	node, err := p.Loader.Read(path)
	if err == nil {
		if p.read == nil {
			p.read = map[string]*yamlfile.Node{}
		}
		p.read[path] = node
	}
	return node, err
}

// ReadVars returns the variables in a file. They are shared; do not change them.
func (l *Loader) ReadVars(path string) (*value.Dict, error) {
	d, err := l.document(path)
	if err != nil {
		return nil, err
	}
	return d.vars()
}

// ReadAhead parses a file that Read may be asked for. It has no other effect, so it leaves
// whatever is encrypted, wrong or worth a warning to Read.
func (l *Loader) ReadAhead(path string) {
	if l.HasRead(path) || !isRegular(path) {
		return
	}
	text, err := yamlfile.ReadText(path)
	if err != nil || bytes.Contains(text, []byte("ANSIBLE_VAULT")) {
		return
	}
	warned := false
	if node, err := yamlfile.Parse(DisplayPath(path), text, func(string) { warned = true }); err == nil && !warned {
		l.ahead.Store(path, l.newDocument(node, text, false))
		_ = template.Check(node.Value()) // only to have its templates compiled
	}
}

// HasRead reports whether the loader holds a file's document.
func (l *Loader) HasRead(path string) bool { return documentIn(&l.files, path) != nil }

// Documents lists what has been read so far, in the order of the files' names.
func (l *Loader) Documents() (documents []*yamlfile.Node) {
	byPath := map[string]*yamlfile.Node{}
	l.files.Range(func(path, known any) bool {
		byPath[path.(string)] = known.(*document).node
		return true
	})
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		documents = append(documents, byPath[path])
	}
	return documents
}

// LoadDocument is Load for a playbook that is in no file. It behaves as if it were at path.
func (l *Loader) LoadDocument(path string, node *yamlfile.Node) ([]*Play, error) {
	l.files.Store(path, l.newDocument(node, nil, true))
	p := &parser{Loader: l}
	plays := p.playbook(path, l.Root, node.Pos)
	return plays, p.err()
}
