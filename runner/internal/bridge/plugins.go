package bridge

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// HasPlugin reports whether a filter, test or lookup can be had, or else what is not installed. It runs
// no code, so that lint does not: a name that a plugin's file has in quotes, or as a function, is taken to be defined there.
func (c *Catalog) HasPlugin(kind Kind, name string) (bool, error) {
	key := string(kind) + " " + name
	if _, found := c.plugins.Load(key); found {
		return true, nil
	}
	has, err := c.findPlugin(kind, name) // a miss is not remembered, since a later role may bring it
	if has {
		c.plugins.Store(key, true)
	}
	return has, err
}

func (c *Catalog) findPlugin(kind Kind, name string) (bool, error) {
	collection, short := splitName(name)
	if !validName.MatchString(name) {
		return false, nil
	}
	if collection == "" || collection == "ansible.legacy" {
		if slices.ContainsFunc(c.localFolders(kind), func(dir string) bool { return c.defines(dir, kind, short) }) {
			return c.canRunPlugins()
		}
		if _, err := c.installation(); err != nil {
			return false, nil
		}
		collection = core
	}
	for range maxRedirects {
		dir, err := c.pluginFolder(collection, kind)
		if err != nil {
			return false, err
		}
		file := filepath.Join(dir, strings.ReplaceAll(short, ".", "/"))
		// The files of ansible-core have so many words in quotes that a misspelt name would pass.
		if exists(file+".yml") || collection == core && kind == Lookup && exists(file+".py") || collection != core && c.defines(dir, kind, short) {
			return c.canRunPlugins()
		}
		routed, err := c.route(collection, kind, short)
		if collection, short = splitName(routed.Redirect); err != nil || collection == "" {
			return false, err
		}
	}
	return false, nil
}

func (c *Catalog) canRunPlugins() (bool, error) {
	if _, err := c.installation(); err != nil {
		return false, fmt.Errorf("it is a Python plugin, and %w", err)
	}
	return true, nil
}

var possibleName = regexp.MustCompile(`['"](\w+)['"]|(\w+)=\w|def (\w+)`)

func (c *Catalog) defines(dir string, kind Kind, name string) bool {
	words, _ := c.words.get(dir, func() (map[string]bool, error) {
		words := map[string]bool{}
		for _, file := range c.files(dir) {
			if stem, isPython := strings.CutSuffix(file, ".py"); !isPython {
				continue
			} else if kind == Lookup {
				words[filepath.Base(stem)], words[strings.ReplaceAll(stem, "/", ".")] = true, true
			} else if source, err := c.read(filepath.Join(dir, file)); err == nil {
				for _, m := range possibleName.FindAllSubmatch(source.data, -1) {
					words[string(slices.Concat(m[1:]...))] = true
				}
			}
		}
		return words, nil
	})
	return words[name] || kind != Lookup && words[name[strings.LastIndexByte(name, '.')+1:]]
}
