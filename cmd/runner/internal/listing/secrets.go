package listing

import (
	"regexp"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/mask"
	"example.com/runner/internal/value"
	"example.com/runner/internal/vault"
	"example.com/runner/inventory"
)

// No module is there to say which values are secret, so their names have to.
var (
	secretName  = regexp.MustCompile(`(?i)pass(word|wd|phrase)|(^|[_.-])(pass|pwd?|auth)$|token|secret|credential|(api|access|private|encryption)[_-]?key`)
	aboutSecret = regexp.MustCompile(`(?i)(file|path|dir|name|ttl|url|enabled)$`)
	urlPassword = regexp.MustCompile(`://[^/\s:@]*:([^/\s]+)@`)
	oneVariable = regexp.MustCompile(`^\{\{\s*[A-Za-z_][\w.]*\s*\}\}$`)
)

func namesSecret(name string) bool {
	return secretName.MatchString(name) && !aboutSecret.MatchString(name)
}

// place tells one group's setting from all others.
type place struct {
	pos         diag.Pos
	group, name string
}

type secrets struct {
	// vault knows what is surely secret. guessed has what only a variable's name makes one, and spares hosts and groups.
	vault     *mask.Masker
	guessed   mask.Masker
	encrypted map[string]bool // by file
	ofGroups  map[place]any   // as shown, since every host of a group has them
}

// newSecrets first learns them all, to hide one also where another variable repeats it.
func newSecrets(settings []inventory.Setting, masker *mask.Masker) *secrets {
	s := &secrets{vault: masker, encrypted: map[string]bool{}, ofGroups: map[place]any{}}
	for _, setting := range settings {
		s.learn(setting.Value, namesSecret(setting.Name))
	}
	return s
}

func (s *secrets) learn(v any, secret bool) {
	switch v := v.(type) {
	case *value.Template:
		s.learn(v.Source, false)
	case *value.Numeral:
		s.learn(v.Typed, secret)
	case string:
		if secret {
			s.guessed.Add(v)
		}
		for _, match := range urlPassword.FindAllStringSubmatch(v, -1) {
			s.guessed.Add(match[1])
		}
	case []any:
		for _, item := range v {
			s.learn(item, secret)
		}
	case *value.Dict:
		for key, item := range v.All() {
			s.learn(item, namesSecret(value.Text(key)))
		}
	}
}

// shown is a setting's value without its secrets.
func (s *secrets) shown(setting inventory.Setting) any {
	file := setting.Pos.File
	if _, known := s.encrypted[file]; !known && file != "" {
		encrypted, err := vault.IsEncryptedFile(file)
		s.encrypted[file] = encrypted || err != nil
	}
	if s.encrypted[file] {
		return mask.Hidden
	}
	at := place{setting.Pos, setting.Group, setting.Name}
	hidden, known := s.ofGroups[at]
	if !known {
		hidden = s.hide(setting.Value, namesSecret(setting.Name))
	}
	if !known && setting.Group != "" && setting.Pos.Line > 0 {
		s.ofGroups[at] = hidden
	}
	return hidden
}

func (s *secrets) hide(v any, secret bool) any {
	switch v := v.(type) {
	case nil, bool:
		return v
	case *value.Template:
		if v.Decrypt == nil && (!secret || oneVariable.MatchString(v.Source)) {
			return s.masked(v.Source)
		}
		return mask.Hidden
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = s.hide(item, secret)
		}
		return items
	case *value.Dict:
		entries := &value.Dict{}
		for key, item := range v.All() {
			name := value.Text(key)
			entries.Set(s.vault.Key(name), s.hide(item, namesSecret(name) || secret && !aboutSecret.MatchString(name)))
		}
		return entries
	}
	text, isText := v.(string)
	switch {
	case secret && v != "":
		return mask.Hidden
	case isText && !value.Literal(value.Trust(text, diag.Pos{})):
		return value.NewDict("__ansible_unsafe", s.masked(text)) // or it would be read back as a template
	}
	return s.masked(v)
}

func (s *secrets) masked(v any) any { return s.guessed.Value(s.vault.Value(v)) }

// names is a list of hosts or groups without secrets.
func (s *secrets) names(names []string) []string {
	hidden := make([]string, len(names))
	for i, name := range names {
		hidden[i] = s.vault.Name(name)
	}
	return hidden
}
