package runner

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/playbook"
)

func (s *scope) renderFile(env template.Env, path string, options TemplateOptions) (string, error) {
	source, err := s.run.Vault.ReadFile(path)
	if err != nil {
		return "", err
	}
	vars := templateVars(path)
	if bases, known := s.magic("ansible_search_path"); known {
		vars.Set("ansible_search_path", append(bases.([]any), s.play.Dir, filepath.Dir(path)))
	}
	if _, set := s.Lookup("ansible_managed"); !set {
		vars.Set("ansible_managed", cmp.Or(s.run.Config.Managed, "Ansible managed"))
	}
	env.Scope, env.Templates = s.with(vars), s.templates(filepath.Dir(path))
	return env.RenderFile(playbook.DisplayPath(path), string(source), options)
}

func templateVars(path string) *value.Dict {
	const layout = "2006-01-02 15:04:05.000000"
	machine, _ := os.Hostname() // it is only for a file's heading
	vars := value.NewDict("template_path", path, "template_fullpath", path, "template_host", machine, "template_run_date", time.Now().Format(layout))
	if info, err := os.Stat(path); err == nil {
		vars.Update(value.NewDict("template_mtime", info.ModTime().Format(layout), "template_uid", userName(info.Sys().(*syscall.Stat_t).Uid)))
	}
	return vars
}

var userNames sync.Map // by uid, so that no template pays for reading /etc/passwd

func userName(uid uint32) any {
	name, known := userNames.Load(uid)
	if !known {
		name = int(uid)
		if account, err := user.LookupId(fmt.Sprint(uid)); err == nil {
			name = account.Username
		}
		userNames.Store(uid, name)
	}
	return name
}

// templates finds the files that a template includes: where the template module does, then in more.
func (s *scope) templates(more ...string) func(name string) (path, source string, err error) {
	return func(name string) (string, string, error) {
		folders := s.searchPath("templates")
		for _, folder := range more {
			folders = append(folders, filepath.Join(folder, "templates"), folder)
		}
		path, err := playbook.Find(name, folders...)
		if err != nil {
			return "", "", err
		}
		s.item.noteSource(path)
		source, err := s.run.Vault.ReadFile(path)
		return playbook.DisplayPath(path), string(source), err
	}
}
