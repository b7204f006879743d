package rancher

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"gopkg.in/yaml.v3"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/value"
	"example.com/runner/internal/yamlfile"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// registryKeys gives the keys that a mapping of registries.yaml may have, by its path. "*" is a registry.
var registryKeys = map[string][]string{
	"":                {"mirrors", "configs"},
	".mirrors.*":      {"endpoint", "rewrite"},
	".configs.*":      {"auth", "tls"},
	".configs.*.auth": {"username", "password", "token", "auth", "identity_token"},
	".configs.*.tls":  {"ca_file", "cert_file", "key_file", "insecure_skip_verify"},
}

func checkRegistries(registries *runner.Dict) error {
	return checkRegistryMapping(registries, "", "registries")
}

func checkRegistryMapping(mapping *runner.Dict, shape, where string) error {
	var findings []error
	for rawKey, v := range mapping.All() {
		key := value.Text(rawKey)
		inner, here := shape+"."+key, where+"."+key
		if known, fixed := registryKeys[shape]; !fixed {
			inner = shape + ".*"
		} else if !slices.Contains(known, key) {
			findings = append(findings, diag.Suggest(fmt.Errorf("%s has the unknown key %q", where, key), key, known))
			continue
		}
		_, isList := v.([]any)
		switch child, isMapping := v.(*runner.Dict); {
		case v == nil:
		case isMapping && (registryKeys[inner] != nil || shape == ""):
			findings = append(findings, checkRegistryMapping(child, inner, here))
		case registryKeys[inner] != nil || shape == "":
			findings = append(findings, fmt.Errorf("%s must be a mapping", here))
		case key == "endpoint" && !isList:
			findings = append(findings, runner.Hint(fmt.Errorf("%s must be a list", here), "write it like [https://mirror.example.com]"))
		}
	}
	return errors.Join(findings...)
}

// wantedRegistries is nil when the arguments ask for no file.
func (a args) wantedRegistries() *runner.Dict {
	wanted := a.Registries.Clone()
	mirrors, _ := wanted.Get("mirrors")
	// The embedded mirror serves only the registries that each node lists.
	if listed, _ := mirrors.(*runner.Dict); listed.Len() == 0 && a.EmbeddedRegistry != nil && *a.EmbeddedRegistry {
		wanted.Set("mirrors", value.NewDict("*", nil))
	}
	if wanted.Len() == 0 {
		return nil
	}
	return wanted
}

// yamlNode keeps the order of keys, which decides among rewrites, and quotes all text for YAML 1.1.
func yamlNode(v any) *yaml.Node {
	switch v := v.(type) {
	case *runner.Dict:
		node := &yaml.Node{Kind: yaml.MappingNode}
		for key, item := range v.All() {
			node.Content = append(node.Content, yamlNode(value.Text(key)), yamlNode(item))
		}
		return node
	case []any:
		node := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range v {
			node.Content = append(node.Content, yamlNode(item))
		}
		return node
	case nil:
		return &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}
	case bool:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(v)}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: value.Text(v), Style: yaml.DoubleQuotedStyle}
}

// registriesView is a registries.yaml without its style, so that two can be compared; the same
// without credentials, for a diff; and those credentials.
func registriesView(content string) (plain, shown string, secrets []string) {
	var document map[string]map[string]map[string]any
	if err := yaml.Unmarshal([]byte(content), &document); err != nil {
		return content, "(not a registries file)\n", nil
	}
	plain = plainMeaning(document)
	for section, registries := range document {
		for _, fields := range registries {
			for key, field := range fields {
				if section != "auths" && key != "auth" {
					continue
				}
				credentials, _ := field.(map[string]any)
				for kind, secret := range credentials {
					if kind != "username" {
						secrets = append(secrets, fmt.Sprint(secret))
					}
				}
				fields[key] = hidden
			}
		}
	}
	if len(document) > 0 {
		shown, _ = yamlfile.Marshal(document) // what was just parsed can be written
	}
	return plain, shown, secrets
}

// plainMeaning drops what the binary does not tell apart: an empty section from none, and a number from its text.
func plainMeaning(document map[string]map[string]map[string]any) string {
	maps.DeleteFunc(document, func(_ string, registries map[string]map[string]any) bool { return len(registries) == 0 })
	return fmt.Sprint(document)
}

// planRegistries leaves another author's file alone unless the arguments ask for something else.
func (n *node) planRegistries() {
	path := n.next.text("private-registry")
	info := n.infos[path]
	old, oldShown, oldSecrets := registriesView(info.Content)
	n.h.Secret(oldSecrets...)
	wanted := n.wantedRegistries()
	if wanted == nil {
		if isOurs(info.Content) {
			n.remove(info, oldShown)
		}
		return
	}
	text, err := yamlfile.Marshal(yamlNode(wanted))
	n.draft.Failed(err)
	plain, shown, secrets := registriesView(text)
	n.h.Secret(secrets...)
	file := hostfs.SecretFile(path, marker+text)
	if info.Exists() && !isOurs(info.Content) {
		if old == plain || n.Registries.Len() == 0 {
			return
		}
		file.Backup = path + ".before-runner"
		n.h.Warn("%s was written by other means and is replaced; the old one is kept as %s", path, file.Backup)
	}
	n.writeFile("registries", file, oldShown, shown)
}
