package inventory

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/runner/internal/args"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/textfile"
	"example.com/runner/internal/value"
)

// programStarts are how a script, an ELF file and a Mach-O file begin.
var programStarts = []string{"#!", "\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe"}

// isProgram looks past the mode, since every file on a Windows drive is executable.
func isProgram(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 4)) // reading it as a file reports the failure
	return slices.ContainsFunc(programStarts, func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) })
}

// IsStatic reports whether a file or folder holds an inventory, and loading it would run no program.
func (l Loader) IsStatic(source string) bool {
	files, programs := 0, 0
	err := eachFile(source, l.holdsInventory, func(path string) error {
		if files++; isProgram(path) {
			programs++
		}
		return nil
	})
	return err == nil && files > 0 && programs == 0
}

// script is an executable inventory. Its output has no lines to point at, so everything is at pos.
type script struct {
	reader
	pos   diag.Pos
	named nameSet
}

func (inv *Inventory) readScript(path string) error {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	s := &script{reader: reader{inv, absolute}, pos: diag.Pos{File: path}}
	return diag.At(s.pos, s.read())
}

func (s *script) read() error {
	listed, err := s.ask("--list")
	if err != nil {
		return err
	}
	var meta, known *value.Dict
	for name, body := range listed.All() {
		if name == "_meta" {
			err = args.Into(body, &meta)
		} else {
			err = s.group(value.Text(name), body)
		}
		if err != nil {
			return fmt.Errorf("%q in its output: %w", name, err)
		}
	}
	hostvars, _ := meta.Get("hostvars")
	if err := args.Into(hostvars, &known); err != nil {
		return fmt.Errorf("_meta.hostvars in its output: %w", err)
	}
	for _, name := range s.named.list {
		var vars *value.Dict
		if known == nil {
			vars, err = s.ask("--host", name)
		} else if given, _ := known.Get(name); args.Into(given, &vars) != nil {
			err = fmt.Errorf("the variables of %q in its output are not a mapping", name)
		}
		if err != nil {
			return err
		}
		s.hosts[name].vars.add(s.settings(vars)...)
	}
	return nil
}

// ask quotes none of the output in its errors, since that may hold passwords.
func (s *script) ask(arguments ...string) (*value.Dict, error) {
	var stderr strings.Builder
	command := exec.Command(s.file, arguments...)
	command.Stderr, command.WaitDelay = &stderr, time.Second // a helper that it leaves running may keep its output open
	out, err := command.Output()
	call, said := strings.Join(arguments, " "), strings.TrimSpace(stderr.String())
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil, diag.Hint(errors.New("the program on its #! line does not exist"), "install that program; a Windows line end there also hides it")
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return nil, errors.New(strings.TrimSpace(fmt.Sprintf("%s failed: %v\n%s", call, err, said)))
	case said != "":
		s.warn(fmt.Sprintf("%s: %s", s.pos, said))
	}
	parsed, err := value.ParseTypedJSON(textfile.Decode(out))
	if answer, ok := parsed.(*value.Dict); ok && err == nil {
		return answer, nil
	}
	return nil, diag.Hint(fmt.Errorf("%s did not print a JSON object", call), "print only JSON on standard output, and messages on standard error")
}

func (s *script) group(name string, body any) error {
	if hosts, isList := body.([]any); isList {
		body = value.NewDict("hosts", hosts)
	}
	var parts struct {
		Hosts    []string    `yaml:"hosts" split:"false"`
		Children []string    `yaml:"children" split:"false"`
		Vars     *value.Dict `yaml:"vars" numerals:"keep"`
	}
	if err := errors.Join(checkName("group", name), args.Into(body, &parts)); err != nil {
		return err
	}
	g := s.ensureGroup(name)
	for _, host := range parts.Hosts {
		if err := checkName("host", host); err != nil {
			return err
		}
		if s.hosts[host] == nil && len(s.hosts) >= maxHosts {
			return errTooManyHosts
		}
		s.join(s.ensureHost(host, s.file), g)
		s.named.add(host)
	}
	var errs []error
	for _, setting := range s.settings(parts.Vars) {
		errs = append(errs, g.setVar(setting))
	}
	for _, child := range parts.Children {
		if err := checkName("group", child); err != nil {
			return err
		}
		errs = append(errs, s.link(g, s.ensureGroup(child)))
	}
	return errors.Join(errs...)
}

func (s *script) settings(vars *value.Dict) (settings []Setting) {
	for name, v := range vars.All() {
		settings = append(settings, Setting{Name: value.Text(name), Value: s.trust(v), Pos: s.pos})
	}
	return settings
}

// trust makes text a template, as Ansible does, unless the script marks it as unsafe.
func (s *script) trust(v any) any {
	switch v := v.(type) {
	case string:
		return value.Trust(v, s.pos)
	case []any:
		for i, item := range v {
			v[i] = s.trust(item)
		}
	case *value.Dict:
		if unsafe, marked := v.Get("__ansible_unsafe"); marked {
			return unsafe
		}
		if sealed, marked := v.Get("__ansible_vault"); marked {
			return &value.Template{Source: value.Text(sealed), Pos: s.pos, Decrypt: s.loader.Vault.Value(value.Text(sealed))}
		}
		for key, item := range v.All() {
			v.Set(key, s.trust(item))
		}
	}
	return v
}
