package playbook

import (
	"errors"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/yamlfile"
)

// Prompt is an entry of vars_prompt.
type Prompt struct {
	Name string
	Pos  diag.Pos

	Question, Default, Private, Confirm, Encrypt, Salt, SaltSize *Setting
}

func (p *parser) prompts(node *yamlfile.Node) {
	for _, entry := range oneOrMany(node) {
		if !p.isMapping(entry, "a prompt") {
			continue
		}
		prompt := Prompt{Pos: entry.Pos}
		p.readAll(keywords{
			{"name", p.variableName(&prompt.Name)},
			{"prompt", setting[string](p, &prompt.Question)},
			{"default", setting[string](p, &prompt.Default)},
			{"private", setting[bool](p, &prompt.Private)},
			{"confirm", setting[bool](p, &prompt.Confirm)},
			{"encrypt", setting[string](p, &prompt.Encrypt)},
			{"salt", setting[string](p, &prompt.Salt)},
			{"salt_size", setting[int](p, &prompt.SaltSize)},
			{"unsafe", setting[bool](p, new(*Setting))}, // no answer is evaluated anyway
		}, entry, "a prompt")
		if entry.Get("name") == nil {
			p.fail(entry.Pos, diag.Hint(errors.New("the prompt names no variable"), "add \"name: VARIABLE\""))
		}
		p.play.Prompts = append(p.play.Prompts, prompt)
	}
}
