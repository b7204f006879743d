package files

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	"example.com/runner/modules/host/internal/words"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/runner"
)

// Writing is the arguments of every module that writes a file's content.
type Writing struct {
	hostfs.Attrs
	Backup       bool   `yaml:"backup" doc:"Keep the old file beside the new one, with the time in its name."`
	Validator    string `yaml:"validate" doc:"A command that must accept the new file before it is put in place; %s is its path."`
	UnsafeWrites bool   `yaml:"unsafe_writes" doc:"Write in place where the file cannot be replaced in one step, as when it is bind-mounted."`
}

func (w Writing) validator() ([]string, error) {
	if w.Validator != "" && !strings.Contains(w.Validator, "%s") {
		return nil, runner.Hint(errors.New("validate must contain %s"), "it stands for the new file, as in: visudo -cf %%s")
	}
	return words.Split(w.Validator)
}

func (w Writing) check() error {
	_, err := w.validator()
	return err
}

// file is how a path gets its content. Its Backup is set only if an old file is replaced.
func (w Writing) file(content hostfs.Content, info hostfs.Info) (file hostfs.File, err error) {
	file = hostfs.File{Path: info.Path, Content: content, Attrs: w.Attrs, UnsafeWrites: w.UnsafeWrites}
	if w.Backup && info.Exists() && !file.Holds(info) {
		file.Backup = hostfs.BackupPath(info.Path)
	}
	file.Validate, err = w.validator()
	return file, err
}

// lacking is what an earlier task must provide before the path can be made.
func lacking(attrs hostfs.Attrs, info hostfs.Info, makesParents bool) error {
	var noParent error
	if !info.Exists() && !info.ParentExists && !makesParents {
		noParent = runner.Hint(fmt.Errorf("the directory %s does not exist", path.Dir(info.Path)),
			"create it first, with the file module and state: directory")
	}
	return cmp.Or(noParent, attrs.Unknown(info))
}

func notEmpty(name, text string) error {
	if text == "" {
		return fmt.Errorf("%s is empty", name)
	}
	return nil
}
