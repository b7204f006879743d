// Package commands holds the modules that run programs on a host.
package commands

import "example.com/runner/runner"

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{
		runner.NewModule("command", "Runs a program, without a shell. Returns rc, stdout, stderr and their lines. "+
			"Check mode skips it unless creates or removes is given.", planCommand),
		runner.NewModule("shell", "Runs text in a shell. Returns rc, stdout, stderr and their lines. "+
			"Check mode skips it unless creates or removes is given.", planShell),
		runner.NewModule("script", "Sends a script from the operator's machine, runs it and removes it. "+
			"Returns rc, stdout, stderr and their lines.", planScript),
		runner.NewModule("raw", "Gives text to the login shell, for a host that is not ready for other modules. "+
			"Returns rc, stdout, stderr and their lines.", planRaw),
		runner.NewModule("ping", "Proves that the host can be reached and runs commands. Returns ping.", planPing),
	}
}
