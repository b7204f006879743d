package system

import (
	"strings"

	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// readToEdit asks for all that rewrite needs.
func readToEdit(path string) hostfs.Query {
	query := hostfs.Read(path)
	query.Hash = hostfs.SHA256
	return query
}

// rewrite gives a file new text, keeping its attributes. It makes no empty file.
func rewrite(file hostfs.Info, text string) ([]runner.Change, error) {
	if text == file.Content {
		return nil, nil
	}
	want := hostfs.File{Path: file.Path, Content: hostfs.Text(text), Follow: true}
	if !file.Exists() {
		want.Mode = "0644"
	}
	return want.Changes(file)
}

func appendLine(text, line string) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text + line + "\n"
}
