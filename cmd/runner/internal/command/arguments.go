package command

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"example.com/runner/internal/diag"
)

// arrange rewrites a command line as COMMAND --flag=value... -- OPERAND..., because urfave/cli
// takes everything after the first operand for an operand: "play site.yaml --check" would run for real.
func arrange(app *cli.App, args []string) ([]string, error) {
	var names []string
	for _, command := range app.Commands {
		names = append(names, command.Name)
	}
	switch {
	case len(args) == 0:
		return nil, nil
	case args[0] == "help" || args[0] == "h":
		return arrange(app, append(slices.Clone(args[1:]), "--help"))
	case strings.HasPrefix(args[0], "-"):
		flags, operands, err := newSpelling(app.Name, app.Flags).parse(args)
		if err != nil && slices.ContainsFunc(args, func(arg string) bool { return app.Command(arg) != nil }) || len(operands) > 0 {
			return nil, diag.Hint(fmt.Errorf("%s comes before the command", args[0]), "put the command first, as in: runner play site.yaml --check")
		}
		return flags, err
	}
	command := app.Command(args[0])
	if command == nil {
		err := fmt.Errorf("unknown command %q", args[0])
		if strings.HasSuffix(args[0], ".yaml") || strings.HasSuffix(args[0], ".yml") {
			return nil, diag.Hint(err, "to run a playbook: runner play %s", args[0])
		}
		return nil, diag.Suggest(err, args[0], append(names, "--version"))
	}
	flags, operands, err := newSpelling(app.Name+" "+command.Name, command.Flags).parse(args[1:])
	if slices.Contains(flags, "--help") {
		operands = nil // they would be taken for help topics
	}
	return slices.Concat(args[:1], flags, []string{"--"}, operands), err
}

// spelling reads flags in every form that ansible-playbook takes.
type spelling struct {
	command string
	flags   map[string]cli.Flag // by "-i" and "--inventory"
	long    []string
}

func newSpelling(command string, flags []cli.Flag) spelling {
	s := spelling{command: command, flags: map[string]cli.Flag{}}
	for _, flag := range append([]cli.Flag{cli.HelpFlag}, flags...) {
		for _, name := range flag.Names() {
			if len(name) == 1 {
				s.flags["-"+name] = flag
			} else {
				s.flags["--"+name], s.long = flag, append(s.long, "--"+name)
			}
		}
	}
	return s
}

func takesValue(flag cli.Flag) bool {
	_, isToggle := flag.(*cli.BoolFlag)
	return !isToggle
}

// use is a flag as it was typed.
type use struct {
	flag         cli.Flag
	typed, value string
	hasValue     bool
}

func (s spelling) parse(args []string) (flags, operands []string, err error) {
	for i := 0; i < len(args); i++ {
		if args[i] == "--" {
			return flags, append(operands, args[i+1:]...), nil
		}
		if len(args[i]) < 2 || args[i][0] != '-' {
			operands = append(operands, args[i])
			continue
		}
		uses, err := s.uses(args[i])
		if err != nil {
			return nil, nil, err
		}
		for _, u := range uses {
			name := "--" + u.flag.Names()[0]
			switch {
			case !takesValue(u.flag) && u.hasValue:
				return nil, nil, diag.Hint(fmt.Errorf("%s takes no value", u.typed), "give it alone, or leave it out")
			case !takesValue(u.flag):
				flags = append(flags, name)
			case u.hasValue:
				flags = append(flags, name+"="+u.value)
			case i+1 == len(args) || looksLikeFlag(args[i+1]):
				// Otherwise "--limit $UNSET --check" would swallow --check.
				return nil, nil, diag.Hint(fmt.Errorf("%s needs a value", u.typed), "write %s VALUE, or %[1]s=VALUE if it starts with \"-\"", name)
			default:
				i++
				flags = append(flags, name+"="+args[i])
			}
		}
	}
	return flags, operands, nil
}

// looksLikeFlag lets a value such as "-o Port=22" through.
func looksLikeFlag(arg string) bool {
	return len(arg) > 1 && arg[0] == '-' && !strings.Contains(arg, " ")
}

func (s spelling) uses(arg string) ([]use, error) {
	typed, value, hasValue := strings.Cut(arg, "=")
	if strings.HasPrefix(arg, "--") {
		flag, err := s.longFlag(typed)
		return []use{{flag, typed, value, hasValue}}, err
	}
	if s.flags["-"+typed] != nil {
		return nil, diag.Hint(fmt.Errorf("unknown flag %s", typed), "did you mean -%s?", typed)
	}
	var uses []use
	for i, letter := range arg[1:] {
		u := use{typed: "-" + string(letter)}
		if u.flag = s.flags[u.typed]; u.flag == nil {
			return nil, s.unknown(u.typed, "-"+typed)
		}
		if rest := arg[i+2:]; takesValue(u.flag) || strings.HasPrefix(rest, "=") {
			u.value, u.hasValue = strings.TrimPrefix(rest, "="), rest != ""
			return append(uses, u), nil
		}
		uses = append(uses, u)
	}
	return uses, nil
}

// neverShortened lift a safeguard, which a guess such as --all or --accept must not do.
var neverShortened = []string{"allow-quorum-loss", "accept-new-host-keys"}

// longFlag also takes the start of a name, if only one flag starts so. A name that play has in full
// is no such start: a command that lacks --become must not read it as --become-password-file.
func (s spelling) longFlag(typed string) (cli.Flag, error) {
	if flag := s.flags[typed]; flag != nil {
		return flag, nil
	}
	candidates := slices.DeleteFunc(slices.Clone(s.long), func(name string) bool { return typed == "--" || !strings.HasPrefix(name, typed) })
	if len(candidates) == 0 || newSpelling("", playFlags()).flags[typed] != nil {
		return nil, s.unknown(typed, typed)
	}
	flag := s.flags[candidates[0]]
	if slices.ContainsFunc(candidates, func(name string) bool { return s.flags[name] != flag }) {
		return nil, diag.Hint(fmt.Errorf("the flag %s is ambiguous", typed), "did you mean %s?", strings.Join(candidates, " or "))
	}
	if slices.Contains(neverShortened, flag.Names()[0]) {
		return nil, diag.Hint(errors.New("unknown flag "+typed), "if you mean %s, write it in full", candidates[0])
	}
	return flag, nil
}

// unknown names only the flag, since what follows it may be a secret.
func (s spelling) unknown(flag, word string) error {
	err := errors.New("unknown flag " + flag)
	for _, other := range []string{strings.ToUpper(flag), strings.ToLower(flag)} {
		if s.flags[other] != nil {
			return diag.Hint(err, "did you mean %s (--%s)?", other, s.flags[other].Names()[0])
		}
	}
	names := make([]string, len(s.long))
	for i, name := range s.long {
		names[i] = name[2:]
	}
	if nearest := diag.Nearest(strings.TrimLeft(word, "-"), names); nearest != "" {
		return diag.Hint(err, "did you mean --%s?", nearest)
	}
	return diag.Hint(err, "%s --help lists the flags", s.command)
}
