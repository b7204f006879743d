package command

import (
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/urfave/cli/v2"

	"example.com/runner/internal/diag"
	"example.com/runner/runner"
)

// parsePlay goes the whole way through urfave/cli, and stops before anything runs.
func parsePlay(args ...string) (options runner.Options, err error) {
	app := (&program{}).app()
	app.Command("play").Action = func(c *cli.Context) (err error) {
		options, err = playOptions(c)
		return err
	}
	if args, err = arrange(app, append([]string{"play"}, args...)); err == nil {
		err = app.Run(append([]string{"runner"}, args...))
	}
	return options, err
}

func TestSpellings(t *testing.T) {
	for line, want := range map[string]runner.Options{
		"p|--check":                        {Check: true},
		"--che|p":                          {Check: true},
		"p|-CDb":                           {Check: true, Diff: true, Become: true},
		"p|-v":                             {Verbosity: 1},
		"-vv|p|--verbose|-bv":              {Verbosity: 4, Become: true},
		"p|-la:b":                          {Limit: "a:b"},
		"p|-l=a":                           {Limit: "a"},
		"p|-Cl|a":                          {Limit: "a", Check: true},
		"p|-lC":                            {Limit: "C"},
		"-l|a|p|--limit=b":                 {Limit: "b"},
		"-e|a=1,2|p|-eb=2|--extra-vars= c": {ExtraVars: []string{"a=1,2", "b=2", " c"}},
		"p|-t|a, b|-tc|--skip-tags|d,e":    {Tags: []string{"a", "b", "c"}, SkipTags: []string{"d", "e"}},
		"p|-f010|-T|3|-uops|--key-file|k":  {Forks: 10, ConnectTimeout: 3 * time.Second, User: "ops", PrivateKey: "k"},
		"p|--become|--become-user|pg":      {Become: true, BecomeUser: "pg"},
		"p|--step|--flush-cache|--become-method=sudo|--scp-extra-args=-l|--connection=local": {Step: true},
		"p|--start-at-task|a b":                              {StartAtTask: "a b"},
		"p|--force-handlers|--accept-new-host-keys":          {ForceHandlers: true, AcceptNewHostKeys: true},
		"p|--ssh-common-args|-o A=1|--ssh-extra-args=-Jjump": {SSHArgs: "-o A=1 -Jjump"},
		"a|-C|b|--|--diff|--":                                {Check: true, Playbooks: []string{"a", "b", "--diff", "--"}},
		"help":                                               {Playbooks: []string{"help"}},
	} {
		if want.Playbooks == nil {
			want.Playbooks = []string{"p"}
		}
		got, err := parsePlay(strings.Split(line, "|")...)
		if len(got.ExtraVars) == 0 {
			got.ExtraVars = nil
		}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v\nwant %+v", line, got, err, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	for line, want := range map[string]string{
		"p|--chek":             "unknown flag --chek; did you mean --check?",
		"p|-check":             "unknown flag -check; did you mean --check?",
		"p|-limit=a":           "unknown flag -limit; did you mean --limit?",
		"p|-bd":                "unknown flag -d; did you mean -D (--diff)?",
		"-c|p|q":               `--connection cannot be "p"; use ssh or local; check mode is -C`,
		"p|--become-method=su": `--become-method cannot be "su"`,
		"p|--all":              "unknown flag --all; if you mean --allow-quorum-loss, write it in full",
		"p|--accept":           "unknown flag --accept; ",
		"p|--token=hunter2":    "unknown flag --token; ",
		"p|-é":                 "unknown flag -é; runner play --help",
		"p|--=x":               "unknown flag --; ",
		"p|--list":             "ambiguous; did you mean --list-hosts or --list-tasks or --list-tags?",
		"p|--check=false":      "--check takes no value",
		"p|-C=no":              "-C takes no value",
		"p|-l|--check":         "-l needs a value",
		"p|-e|-C":              "-e needs a value",
		"p|-i":                 "-i needs a value",
		"p|-l|":                "--limit is empty",
		"p|-t|,":               "--tags is empty",
		"p|-f|0":               `--forks cannot be "0"`,
		"p|--timeout|5s":       `--timeout cannot be "5s"`,
		"p|--output|yaml":      "choose from: text, json",
		"-i|inventory.yaml":    "no playbook",
	} {
		_, err := parsePlay(strings.Split(line, "|")...)
		if err == nil {
			t.Errorf("%s is accepted", line)
		} else if got := err.Error() + "; " + diag.HintOf(err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

// Whatever stands around it, --check gives check mode, an error, or (after "--") a playbook's name.
func TestCheckIsNeverLost(t *testing.T) {
	words := strings.Split("site.yaml|x|a b||-|--|-i|-l|-e|-t|-bi|-v|-bK|--limit|--limit=x|--tags|-ix|--diff|--become-user|--ssh-common-args|-o X=1", "|")
	r, checked := rand.New(rand.NewPCG(1, 2)), 0
	for range 3000 {
		args := []string{"site.yaml"}
		for range r.IntN(5) {
			args = append(args, words[r.IntN(len(words))])
		}
		check := []string{"--check", "-C", "-DC"}[r.IntN(3)]
		args = slices.Insert(args, r.IntN(len(args)+1), check)
		options, err := parsePlay(args...)
		switch afterDashes := slices.Contains(args[:slices.Index(args, check)], "--"); {
		case err != nil:
		case options.Check:
			checked++
		case !afterDashes || !slices.Contains(options.Playbooks, check):
			t.Fatalf("%q would run for real", args)
		}
	}
	if checked < 1000 {
		t.Errorf("only %d command lines were accepted", checked)
	}
}

// The long flags in the --help of ansible-playbook, and those that ansible, ansible-inventory and ansible-vault add.
const (
	ansiblePlaybookFlags = `ask-become-pass ask-pass ask-vault-pass ask-vault-password become become-method become-pass-file
		become-password-file become-user check conn-pass-file connection connection-password-file diff extra-vars flush-cache
		force-handlers forks help inventory inventory-file key-file limit list-hosts list-tags list-tasks module-path private-key
		scp-extra-args sftp-extra-args skip-tags ssh-common-args ssh-extra-args start-at-task step syntax-check tags timeout
		user vault-id vault-pass-file vault-password-file verbose version`
	otherAnsibleFlags = `args background module-name one-line playbook-dir poll task-timeout tree export graph host output toml
		vars yaml encrypt-vault-id name new-vault-id new-vault-password-file prompt show-input stdin-name`
)

func TestNoFlagOfAnsibleIsTakenForAnother(t *testing.T) {
	app := (&program{}).app()
	partial := &cli.Command{Name: "with some of play's flags", Flags: flagsOfPlay("connection-password-file", "become-password-file")}
	for _, command := range append(app.Commands, partial) {
		s := newSpelling(command.Name, command.Flags)
		for name := range strings.FieldsSeq(ansiblePlaybookFlags + " " + otherAnsibleFlags) {
			flag, err := s.longFlag("--" + name)
			if err == nil && !slices.Contains(flag.Names(), name) {
				t.Errorf("%s takes --%s for --%s", command.Name, name, flag.Names()[0])
			}
			if err != nil && command.Name == "play" && slices.Contains(strings.Fields(ansiblePlaybookFlags), name) {
				t.Errorf("play: %v", err)
			}
		}
	}
}

func TestManualListsEveryFlag(t *testing.T) {
	manual, err := os.ReadFile("../../../../docs/command-line.md")
	if err != nil {
		t.Fatal(err)
	}
	for name := range newSpelling("", playFlags()).flags {
		if name != "-h" && name != "--help" && !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("%s is missing", name)
		}
	}
}
