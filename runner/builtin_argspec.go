package runner

import (
	"context"
	"errors"

	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/argspec"
)

type validateArgs struct {
	Spec     *Dict `yaml:"argument_spec" numerals:"keep" required:"true" doc:"Each argument's type, required, choices, elements and options, as in a role's argument_specs."`
	Provided *Dict `yaml:"provided_arguments" numerals:"keep" doc:"Values to check in place of the variables of those names."`
}

func planValidate(_ context.Context, h Reader, a validateArgs) (Plan, error) {
	s, given := h.call.attempt.scope, &Dict{}
	checker := argspec.Checker{Conceal: s.run.Vault.Conceal}
	for _, name := range a.Spec.Keys() {
		raw, set := s.Lookup(name)
		if _, provided := a.Provided.Get(name); provided || !set {
			continue
		}
		v, err := s.env().Eval(raw)
		if err != nil {
			return Plan{}, err
		}
		if v != (value.Omit{}) {
			given.Set(name, v)
		}
	}
	given.Update(a.Provided)
	if checker.Check("", a.Spec, given); len(checker.Problems) == 0 {
		return Plan{Values: value.NewDict("msg", "The arg spec validation passed")}, nil
	}
	messages := make([]any, len(checker.Problems))
	for i, problem := range checker.Problems {
		messages[i] = problem.Error()
	}
	return Plan{Values: value.NewDict("argument_errors", messages)}, errors.Join(checker.Problems...)
}
