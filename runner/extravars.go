package runner

import (
	"errors"
	"fmt"
	"strings"

	"example.com/runner/internal/args"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/playbook"
)

func parseExtraVars(texts []string, loader *playbook.Loader) (*value.Dict, error) {
	all := &value.Dict{}
	for _, text := range texts {
		vars, err := parseExtraVar(strings.TrimSpace(text), loader)
		if err != nil {
			return nil, loader.Vault.Masker().Error(fmt.Errorf("--extra-vars: %w", err))
		}
		all.Update(vars)
	}
	return all, nil
}

func extraVarsFile(text string) (string, bool) {
	path, isFile := strings.CutPrefix(strings.TrimSpace(text), "@")
	return playbook.ExpandHome(path), isFile
}

func parseExtraVar(text string, loader *playbook.Loader) (*value.Dict, error) {
	if path, isFile := extraVarsFile(text); isFile {
		return loader.ReadVars(path)
	}
	if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
		node, err := loader.Parse("-e", []byte(text))
		if err != nil {
			return nil, err
		}
		return node.Vars()
	}
	vars := &value.Dict{}
	for _, word := range args.Words(text) {
		if word.Name == "" {
			// The word is not shown: it may be part of a password.
			return nil, diag.Hint(errors.New("expected name=value, a mapping or @FILE"),
				"quote a value that has spaces, as in -e 'name=\"a b\"', and put @ before a file")
		}
		vars.Set(word.Name, value.Trust(word.Value, diag.Pos{File: "-e " + word.Name}))
	}
	return vars, nil
}
