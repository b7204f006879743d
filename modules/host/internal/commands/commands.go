// Package commands holds the modules that run programs on a host.
package commands

import "example.com/runner/runner"

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{
		runner.NewModule("command", "Runs a program, without a shell. "+
			"Check mode skips it unless creates or removes is given.", planCommand).PlansAhead().Returning(outcome{}),
		runner.NewModule("shell", "Runs text in a shell. "+
			"Check mode skips it unless creates or removes is given.", planShell).PlansAhead().Returning(outcome{}),
		runner.NewModule("script", "Sends a script from the operator's machine, runs it and removes it.", planScript).Returning(outcome{}),
		runner.NewModule("raw", "Gives text to the login shell, for a host that is not ready for other modules.", planRaw).Returning(outcome{}),
		runner.NewModule("ping", "Proves that the host can be reached and runs commands.", planPing).PlansAhead().Returning("ping"),
	}
}
