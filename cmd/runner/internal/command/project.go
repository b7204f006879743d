package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"example.com/runner/internal/ansiblecfg"
	"example.com/runner/internal/diag"
	"example.com/runner/internal/event"
	"example.com/runner/internal/vault"
	"example.com/runner/inventory"
	"example.com/runner/playbooks"
	"example.com/runner/runner"
)

// projectFlags are what loadProject reads, apart from --inventory.
func projectFlags() []cli.Flag {
	return []cli.Flag{
		repeated("vault-id", "get a vault password as `SPEC` says: [ID@]FILE, [ID@]PROGRAM or [ID@]prompt"),
		repeated("vault-password-file", "get a vault password from `FILE`", "vault-pass-file"),
		toggle("ask-vault-pass", "ask for the vault password", "ask-vault-password", "J"),
	}
}

// loadProject completes options with ansible.cfg, the vault passwords and the inventory. What the
// flags have put there already wins. Warnings go to options.Events.
func (p *program) loadProject(c *cli.Context, options *runner.Options) error {
	config, err := ansiblecfg.Load()
	warn := func(message string) {
		if options.Events != nil {
			options.Events(event.Event{Kind: event.Warning, Time: time.Now(), Message: message})
		}
	}
	for _, warning := range config.Warnings {
		warn(warning)
	}
	if err != nil {
		return err
	}
	configure(c, options, config)
	options.BuiltInRoles = playbooks.Roles
	if options.Vault, err = p.keyring(c, config, false); err != nil {
		return err
	}
	if c.IsSet("inventory") {
		options.Config.Inventory = c.StringSlice("inventory")
	} else if options.Config.Inventory, err = configuredInventory(c, config, warn); err != nil {
		return err
	}
	options.Inventory, err = inventoryLoader(*options).Load(options.Config.Inventory...)
	return options.Vault.Masker().Error(err)
}

func inventoryLoader(o runner.Options) inventory.Loader {
	return inventory.Loader{Vault: o.Vault, IgnoreExtensions: o.Config.IgnoreExtensions, IgnorePatterns: o.Config.IgnorePatterns}
}

// configuredInventory lets a project be checked before its user has written the inventory that it names.
func configuredInventory(c *cli.Context, config ansiblecfg.Config, warn func(string)) ([]string, error) {
	var sources []string
	for _, source := range config.Inventory {
		if _, err := os.Stat(source); !errors.Is(err, fs.ErrNotExist) {
			sources = append(sources, source)
			continue
		}
		err := fmt.Errorf("the inventory %s, which ansible.cfg or ANSIBLE_INVENTORY names, does not exist", source)
		if c.Command.Name != "lint" && !c.Bool("syntax-check") {
			return nil, diag.Hint(err, "write it, or give another with -i")
		}
		warn(err.Error())
	}
	return sources, nil
}

func configure(c *cli.Context, o *runner.Options, config ansiblecfg.Config) {
	if c.IsSet("ssh-common-args") {
		config.SSHCommonArgs = ""
	}
	if c.IsSet("ssh-extra-args") {
		config.SSHExtraArgs = ""
	}
	config.Connection = cmp.Or(c.String("connection"), config.Connection)
	config.Library = append(modulePath(c), config.Library...)
	o.Config = config
	o.Tags, o.SkipTags = slices.Concat(config.Tags, o.Tags), slices.Concat(config.SkipTags, o.SkipTags)
	o.Forks, o.Verbosity = cmp.Or(o.Forks, config.Forks), o.Verbosity+config.Verbosity
	o.Diff, o.ForceHandlers, o.Become = o.Diff || config.Diff, o.ForceHandlers || config.ForceHandlers, o.Become || config.Become
	o.User, o.PrivateKey, o.BecomeUser = cmp.Or(o.User, config.User), cmp.Or(o.PrivateKey, config.PrivateKey), cmp.Or(o.BecomeUser, config.BecomeUser)
	o.ConnectTimeout = cmp.Or(o.ConnectTimeout, time.Duration(config.Timeout)*time.Second)
}

// keyring gets the vault passwords in Ansible's order. One that is typed to encrypt with is asked for twice.
func (p *program) keyring(c *cli.Context, config ansiblecfg.Config, encrypting bool) (*vault.Keyring, error) {
	var sources []vault.Source
	for _, spec := range slices.Concat(config.VaultIDs, c.StringSlice("vault-id")) {
		sources = append(sources, vault.ParseSource(spec, config.VaultID))
	}
	unlabelled := slices.Clone(c.StringSlice("vault-password-file"))
	if config.VaultPasswordFile != "" {
		unlabelled = append(unlabelled, config.VaultPasswordFile)
	}
	if c.Bool("ask-vault-pass") || config.AskVaultPass && len(unlabelled) == 0 || c.Command.Name == "vault" && len(sources)+len(unlabelled) == 0 {
		unlabelled = append(unlabelled, vault.Prompt)
	}
	for _, from := range unlabelled {
		sources = append(sources, vault.Source{ID: cmp.Or(config.VaultID, vault.DefaultID), From: from})
	}
	keys := &vault.Keyring{MatchIDs: config.MatchVaultIDs}
	for _, source := range sources {
		secret, err := keys.Fetch(c.Context, source, p.askPassword(c.Context, encrypting))
		if err != nil {
			return nil, err
		}
		if !slices.Contains(keys.Secrets(), secret) {
			keys.Add(secret)
		}
	}
	p.keys = keys
	return keys, nil
}

func (p *program) askPassword(ctx context.Context, isNew bool) func(question string) (string, error) {
	return func(question string) (string, error) {
		if !isNew || !isTerminal(os.Stdin) {
			return p.console.ask(ctx, question, true)
		}
		answer, err := p.console.ask(ctx, "New v"+question[1:], true)
		if err != nil {
			return "", err
		}
		again, err := p.console.ask(ctx, "The same again:", true)
		if err == nil && again != answer {
			err = errors.New("the two passwords differ")
		}
		return answer, err
	}
}

// loginPasswords gets the passwords for SSH and sudo, from files or from the operator.
func loginPasswords(c *cli.Context, options *runner.Options, ask func(ctx context.Context, question string, secret bool) (string, error)) (err error) {
	config := options.Config
	switch file := cmp.Or(c.String("connection-password-file"), config.PasswordFile); {
	case c.Bool("ask-pass") || config.AskPass && file == "":
		options.Password, err = ask(c.Context, "SSH password:", true)
	case file != "":
		options.Password, err = options.Vault.ReadPassword(c.Context, file)
		options.Password = vault.AsTyped(options.Password)
	}
	if err != nil {
		return fmt.Errorf("read the SSH password: %w", err)
	}
	switch file := cmp.Or(c.String("become-password-file"), config.BecomePasswordFile); {
	case c.Bool("ask-become-pass") || config.AskBecomePass && file == "":
		question := "sudo password:"
		if options.Password != "" {
			question = "sudo password (Enter for the SSH password):"
		}
		options.BecomePassword, err = ask(c.Context, question, true)
		options.BecomePassword = cmp.Or(options.BecomePassword, options.Password)
	case file != "":
		options.BecomePassword, err = options.Vault.ReadPassword(c.Context, file)
		options.BecomePassword = vault.AsTyped(options.BecomePassword)
	}
	if err != nil {
		return fmt.Errorf("read the sudo password: %w", err)
	}
	return nil
}
