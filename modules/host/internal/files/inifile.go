package files

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"

	"example.com/runner/modules/host/internal/ini"
	"example.com/runner/modules/internal/hostcmd"
	"example.com/runner/runner"
)

type iniFileArgs struct {
	Editing
	Section        string   `yaml:"section" doc:"The section. Default: the lines before the first."`
	Option         string   `yaml:"option" doc:"The option. Without it, the task is about the whole section."`
	Value          *string  `yaml:"value" doc:"Its value."`
	Values         []string `yaml:"values" split:"false" doc:"Its values, a line for each."`
	State          string   `yaml:"state" default:"present" choices:"present,absent" doc:"Whether the file has it."`
	Exclusive      bool     `yaml:"exclusive" default:"true" doc:"Replace or remove the option's other values too."`
	NoExtraSpaces  bool     `yaml:"no_extra_spaces" doc:"Write no blanks around the equals sign."`
	IgnoreSpaces   bool     `yaml:"ignore_spaces" doc:"Leave a line that differs only in those blanks."`
	AllowNoValue   bool     `yaml:"allow_no_value" doc:"Allow an option without a value or an equals sign."`
	ModifyInactive bool     `yaml:"modify_inactive_option" default:"true" doc:"Reuse a line where the option is commented out."`
	Create         bool     `yaml:"create" default:"true" doc:"Create the file and its directory if they are missing."`
	Follow         bool     `yaml:"follow" doc:"Makes no difference: a link is always followed."`
}

func (a iniFileArgs) values() []string {
	if a.Value != nil {
		return []string{*a.Value}
	}
	return a.Values
}

func (a iniFileArgs) Validate() error {
	switch {
	case a.Value != nil && a.Values != nil:
		return errors.New("give value or values, not both")
	case a.State == "present" && a.Option != "" && len(a.values()) == 0 && !a.AllowNoValue:
		return errors.New("the option needs a value, or allow_no_value")
	case a.State == "absent" && a.Option+a.Section == "":
		return errors.New("state absent needs a section or an option")
	}
	return cmp.Or(hostcmd.CheckLines(append(a.values(), a.Section, a.Option)...), notEmpty("path", a.Path), a.check())
}

func planINIFile(ctx context.Context, h runner.Reader, a iniFileArgs) (runner.Plan, error) {
	missing := missingFails
	if a.State == "absent" && a.Create {
		missing = missingIsDone
	} else if a.Create {
		missing = missingIsEmpty
	}
	values := &runner.Dict{}
	values.Set("path", a.Path)
	return a.plan(ctx, h, missing, a.edit, values)
}

func (a iniFileArgs) edit(text string) (edited, message string, err error) {
	file := ini.Parse(text)
	before := file.String()
	switch i := file.Index(a.Section); {
	case a.State == "absent" && a.Option == "":
		file, message = file.Without(a.Section), "section removed"
	case i >= 0 && a.Option != "":
		file[i].Lines, message = a.editSection(file[i].Lines)
	case i < 0 && a.State == "present":
		section := ini.Section{Name: a.Section, Heading: "[" + a.Section + "]\n"}
		if message = "only section added"; a.Option != "" {
			section.Lines, _ = a.editSection(nil)
			message = "section and option added"
		}
		if text == "" {
			file[0].Lines = []string{"\n"} // as Ansible leaves it
		}
		file = append(file, section)
	}
	if file.String() == before {
		return text, "", nil
	}
	return file.String(), message, nil
}

// iniLine is a line that names the option.
type iniLine struct {
	index            int
	value            string
	inactive, isBare bool
}

func (a iniFileArgs) find(lines []string) (found []iniLine) {
	option := regexp.MustCompile(`^[ \t]*([#;]?)[ \t]*` + regexp.QuoteMeta(a.Option) + `[ \t]*(?:(=)[ \t]*(.*))?\n$`)
	for i, line := range lines {
		if match := option.FindStringSubmatch(line); match != nil && (match[1] == "" || a.ModifyInactive && a.State == "present") {
			found = append(found, iniLine{i, match[3], match[1] != "", match[2] == ""})
		}
	}
	return found
}

func (a iniFileArgs) wantedLines() (lines []string) {
	equals := " = "
	if a.NoExtraSpaces {
		equals = "="
	}
	for _, text := range a.values() {
		if line := a.Option + equals + text + "\n"; !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	if lines == nil {
		return []string{a.Option + "\n"}
	}
	return lines
}

func (a iniFileArgs) editSection(old []string) (lines []string, message string) {
	lines, found := slices.Clone(old), a.find(old)
	wanted := func(l iniLine) bool {
		return l.isBare && len(a.values()) == 0 || !l.isBare && slices.Contains(a.values(), l.value)
	}
	var pending []string
	if a.State == "present" {
		// A line that has a wanted value keeps it; the others then take what is left, in order.
		for _, line := range a.wantedLines() {
			at := slices.IndexFunc(found, func(l iniLine) bool { return wanted(l) && (l.isBare || a.find([]string{line})[0].value == l.value) })
			if at < 0 {
				pending = append(pending, line)
				continue
			}
			if found[at].inactive || !a.IgnoreSpaces {
				lines[found[at].index] = line
			}
			found = slices.Delete(found, at, at+1)
		}
	}
	for _, l := range found {
		switch {
		case a.Exclusive && len(pending) > 0:
			lines[l.index], pending = pending[0], pending[1:]
		case a.Exclusive, a.State == "absent" && wanted(l):
			lines[l.index] = ""
		}
	}
	if len(pending) == 0 {
		return lines, "option changed"
	}
	end := len(lines)
	for end > 0 && ini.IsRemark(lines[end-1]) {
		end--
	}
	return slices.Insert(lines, end, pending...), "option added"
}
