package files

import (
	"example.com/runner/internal/diag"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/runner"
)

// contentText is what copy writes for its content argument.
func contentText(content any) (string, error) {
	switch content.(type) {
	case *runner.Dict, []any:
		// The filter spaces and escapes as Ansible does, so a file that it wrote stays unchanged.
		text, err := template.Env{Scope: template.Only{Dict: value.NewDict("content", content)}}.Expression("content | to_json", diag.Pos{})
		return value.Text(text), err
	}
	return value.Text(content), nil
}
