package hostfs

import (
	"strings"

	"example.com/runner/runner"
)

// ReadToEdit asks for all that Rewrite needs.
func ReadToEdit(path string) Query {
	query := Read(path)
	query.Hash = SHA256
	return query
}

// Rewrite gives a file new text, keeping its attributes. It makes no empty file.
func Rewrite(file Info, text string) ([]runner.Change, error) {
	if text == file.Content {
		return nil, nil
	}
	want := File{Path: file.Path, Content: Text(text), Follow: true}
	if !file.Exists() {
		want.Mode = "0644"
	}
	return want.Changes(file)
}

// AppendLine adds a line to a text whose last line may lack its end.
func AppendLine(text, line string) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text + line + "\n"
}

// RewriteOrRemove is Rewrite, but a file that would be left blank goes.
func RewriteOrRemove(file Info, text string) ([]runner.Change, error) {
	if strings.TrimSpace(text) == "" && text != file.Content {
		return Absent{Path: file.Path}.Changes(file)
	}
	return Rewrite(file, text)
}
