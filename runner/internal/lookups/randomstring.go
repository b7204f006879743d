package lookups

import (
	"cmp"
	"encoding/base64"
	"errors"
	"slices"
	"strings"

	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
)

type randomStringOptions struct {
	Length          uint16 `yaml:"length" default:"8"`
	Upper           bool   `yaml:"upper" default:"true"`
	Lower           bool   `yaml:"lower" default:"true"`
	Numbers         bool   `yaml:"numbers" default:"true"`
	Special         bool   `yaml:"special" default:"true"`
	MinNumeric      uint16 `yaml:"min_numeric"`
	MinLower        uint16 `yaml:"min_lower"`
	MinUpper        uint16 `yaml:"min_upper"`
	MinSpecial      uint16 `yaml:"min_special"`
	OverrideSpecial string `yaml:"override_special"`
	OverrideAll     string `yaml:"override_all"`
	IgnoreSimilar   bool   `yaml:"ignore_similar_chars"`
	SimilarChars    string `yaml:"similar_chars" default:"il1LoO0"`
	Base64          bool   `yaml:"base64"`
	Seed            any    `yaml:"seed"`
}

// characterClass is some characters, whether they may be picked freely, and how many there must be.
type characterClass struct {
	characters string
	allowed    bool
	least      uint16
}

func randomString(_ Task, _ []any, given *value.Dict) ([]any, error) {
	o, err := decode[randomStringOptions](given)
	if err != nil {
		return nil, err
	}
	chosen, err := o.generate()
	if err != nil {
		return nil, err
	}
	if o.Base64 {
		chosen = base64.StdEncoding.EncodeToString([]byte(chosen))
	}
	return []any{chosen}, nil
}

func (o randomStringOptions) generate() (string, error) {
	usable := func(characters string) string {
		return strings.Map(func(c rune) rune {
			if o.IgnoreSimilar && strings.ContainsRune(o.SimilarChars, c) {
				return -1
			}
			return c
		}, characters)
	}
	upper, lower := characterClass{usable(uppercase), o.Upper, o.MinUpper}, characterClass{usable(lowercase), o.Lower, o.MinLower}
	numbers := characterClass{usable(digits), o.Numbers, o.MinNumeric}
	special := characterClass{cmp.Or(o.OverrideSpecial, usable(punctuation)), o.Special, o.MinSpecial}

	// Both orders decide what a seed gives.
	required, rest := []characterClass{numbers, lower, upper, special}, characterClass{least: o.Length}
	for _, class := range []characterClass{upper, lower, numbers, special} {
		if class.allowed {
			rest.characters += class.characters
		}
	}
	if o.OverrideAll != "" {
		required, rest.characters = nil, o.OverrideAll
	}
	for _, class := range required {
		rest.least -= min(class.least, rest.least)
	}
	var seed any
	if o.Seed != nil {
		seed = value.Text(o.Seed)
	}
	var chosen []rune
	choose := template.Chooser(seed)
	for _, class := range append(required, rest) {
		alphabet := []rune(class.characters)
		if len(alphabet) == 0 && class.least > 0 {
			return "", errors.New("the options leave no character to choose from")
		}
		for range class.least {
			chosen = append(chosen, alphabet[choose(len(alphabet))])
		}
	}
	if seed == nil { // with a seed, Ansible leaves the required characters at the start
		for i := range slices.Backward(chosen) {
			j := choose(i + 1)
			chosen[i], chosen[j] = chosen[j], chosen[i]
		}
	}
	return string(chosen), nil
}
