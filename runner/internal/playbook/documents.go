package playbook

import (
	"maps"
	"slices"

	"example.com/runner/internal/yamlfile"
)

// HasRead reports whether the loader holds a file's document.
func (l *Loader) HasRead(path string) bool {
	_, read := l.files.Load(path)
	return read
}

// Documents lists what has been read so far, in the order of the files' names.
func (l *Loader) Documents() (documents []*yamlfile.Node) {
	byPath := map[string]*yamlfile.Node{}
	l.files.Range(func(path, node any) bool {
		byPath[path.(string)] = node.(*yamlfile.Node)
		return true
	})
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		documents = append(documents, byPath[path])
	}
	return documents
}

// LoadDocument is Load for a playbook that is in no file. It behaves as if it were at path.
func (l *Loader) LoadDocument(path string, document *yamlfile.Node) ([]*Play, error) {
	l.files.Store(path, document)
	p := &parser{Loader: l}
	plays := p.playbook(path, l.Root, document.Pos)
	return plays, p.err()
}
