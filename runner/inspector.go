package runner

import "example.com/runner/internal/inspect"

// Inspect serves runner's own commands, such as lint and doc. Other programs cannot rely on it.
func Inspect(options Options) inspect.Inspector { return inspector{options} }

type inspector struct{ options Options }
