package vault

import (
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
)

const (
	// Masking a number such as 1 or 22, or a scrap of a template, would only garble the output.
	shortestNumber, shortestPiece = 4, 6
	// A larger file is not shown in a diff either.
	largestMaskedFile = 1 << 20
	// LargestMaskedVault is the size of such a file when it is encrypted, which is in hexadecimal twice over.
	LargestMaskedVault = 5 * largestMaskedFile
)

var (
	templateTag = regexp.MustCompile(`(?s)\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}`)
	settingLine = regexp.MustCompile(`(?m)^[^=:\n]+(?:=|: )[ \t]*["']?(.*?)["']?[,;\r]?$`)
)

// Conceal masks the values in v, which came out of a vault.
func (k *Keyring) Conceal(v any) {
	switch v := v.(type) {
	case string:
		k.Masker().Add(v)
	case int, float64:
		if text := value.Text(v); len(text) >= shortestNumber {
			k.Masker().Add(text)
		}
	case *value.Numeral:
		if k.Conceal(v.Number); len(v.Typed) >= shortestNumber {
			k.Masker().Add(v.Typed)
		}
	case *value.Template:
		if v.Decrypt == nil {
			k.concealPieces(templateTag.Split(v.Source, -1)...)
		}
	case []any:
		for _, item := range v {
			k.Conceal(item)
		}
	case *value.Dict:
		for _, item := range v.All() {
			k.Conceal(item)
		}
	}
}

func (k *Keyring) concealPieces(pieces ...string) {
	for _, piece := range pieces {
		if len(strings.TrimSpace(piece)) >= shortestPiece {
			k.Masker().Add(piece)
		}
	}
}

// concealFile masks a file as a whole, as a template, and as a list of settings.
func (k *Keyring) concealFile(content []byte) {
	if len(content) > largestMaskedFile || !utf8.Valid(content) {
		return
	}
	k.Conceal(string(content))
	for _, piece := range templateTag.Split(string(content), -1) {
		k.concealPieces(piece)
		for _, setting := range settingLine.FindAllStringSubmatch(piece, -1) {
			k.concealPieces(setting[1])
		}
	}
}

// Discreet keeps only the places of the mistakes in a decrypted file, since their messages may quote it.
func Discreet(err error, file string) error {
	var places []error
	for _, mistake := range diag.Split(err) {
		pos, known := diag.PosOf(mistake)
		if !known {
			pos.File = file
		}
		places = append(places, diag.Hint(diag.Errorf(pos, "the decrypted text has a mistake here, which is not quoted"),
			"see it with: runner vault edit %s", file))
	}
	return errors.Join(places...)
}
