package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"example.com/runner/internal/sleep"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/playbook"
)

type debugArgs struct {
	Msg       any `yaml:"msg" numerals:"keep" doc:"What to print."`
	Var       any `yaml:"var" lazy:"true" doc:"A variable or expression to print, without braces."`
	Verbosity int `yaml:"verbosity" doc:"Print only with this many -v."`
}

func (a debugArgs) Validate() error {
	if a.Msg != nil && a.Var != nil {
		return errors.New("give either msg or var")
	}
	return nil
}

// variablePath is all that a templated var may give, since a host may have chosen the text.
var variablePath = regexp.MustCompile(`^\w+(\.\w+|\[-?\d+\]|\['[\w .:/-]*'\]|\["[\w .:/-]*"\])*$`)

func planDebug(_ context.Context, h Reader, a debugArgs) (Plan, error) {
	c := h.call
	if a.Verbosity > c.vars.run.Verbosity {
		c.skipped, c.message = true, fmt.Sprintf("it needs a verbosity of %d", a.Verbosity)
		return Plan{Values: value.NewDict("skipped_reason", "Verbosity threshold not met.")}, nil
	}
	if a.Var == nil {
		if _, given := c.attempt.task.Args.Named.Get("msg"); !given && a.Msg == nil {
			a.Msg = "Hello world!"
		}
		c.message = readable(c.vars.run.secrets.Value(a.Msg))
		return Plan{Values: value.NewDict("msg", a.Msg)}, nil
	}
	env := c.attempt.scope.env()
	source, err := env.Eval(a.Var)
	if err != nil {
		return Plan{}, err
	}
	expression := value.Text(source)
	if !value.Literal(a.Var) && !variablePath.MatchString(expression) {
		return Plan{}, Hint(errors.New("var takes a variable's name, not its value"), "remove the braces, or use msg")
	}
	v, err := env.Expression(expression, c.attempt.task.Pos)
	if template.IsUndefined(err) {
		v, err = "VARIABLE IS NOT DEFINED!", nil
	}
	if err != nil {
		return Plan{}, err
	}
	c.message = expression + ": " + readable(c.vars.run.secrets.Value(v))
	return Plan{Values: value.NewDict(expression, v)}, nil
}

func readable(v any) string {
	switch v.(type) {
	case string, *value.Numeral:
		return value.Text(v)
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(v); err != nil {
		return value.Text(v)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

type assertArgs struct {
	That       []any `yaml:"that" lazy:"true" required:"true" doc:"Conditions, written as for when."`
	FailMsg    any   `yaml:"fail_msg" aliases:"msg" lazy:"true" doc:"The error if one is false."`
	SuccessMsg any   `yaml:"success_msg" lazy:"true" doc:"What to print if all are true."`
	Quiet      bool  `yaml:"quiet" doc:"Print nothing on success."`
}

func planAssert(_ context.Context, h Reader, a assertArgs) (Plan, error) {
	env := h.call.attempt.scope.env()
	conditions := make([]playbook.Setting, len(a.That))
	for i, condition := range a.That {
		conditions[i] = playbook.Setting{Value: condition, Pos: h.call.attempt.task.Pos}
	}
	ok, unmet, err := holds(env, conditions)
	if err != nil {
		return Plan{}, err
	}
	if ok {
		message, err := env.Eval(a.SuccessMsg)
		if message == nil {
			message = "All assertions passed"
		} else if !a.Quiet {
			h.call.message = joined(message)
		}
		return Plan{Values: value.NewDict("msg", message)}, err
	}
	message, err := env.Eval(a.FailMsg)
	if err != nil {
		return Plan{}, err
	}
	values := value.NewDict("assertion", value.Text(unmet), "evaluated_to", false, "msg", message)
	if message == nil {
		values.Set("msg", "Assertion failed")
		return Plan{Values: values}, fmt.Errorf("assertion failed: %s", value.Text(unmet))
	}
	return Plan{Values: values}, errors.New(joined(message))
}

// joined prints a message that is a list of lines.
func joined(message any) string {
	if lines, ok := message.([]any); ok {
		return strings.Join(texts(lines), "\n")
	}
	return strings.TrimSpace(value.Text(message))
}

type failArgs struct {
	Msg any `yaml:"msg" numerals:"keep" default:"Failed as requested from task" doc:"The error."`
}

func planFail(_ context.Context, _ Reader, a failArgs) (Plan, error) {
	return Plan{Values: value.NewDict("msg", a.Msg)}, errors.New(joined(a.Msg))
}

type pauseArgs struct {
	Wait    *time.Duration `yaml:"seconds" doc:"How long to wait."`
	Minutes *float64       `yaml:"minutes" doc:"How long to wait."`
	Prompt  string         `yaml:"prompt" doc:"What to show. Without a time, the answer is returned as user_input."`
	Echo    bool           `yaml:"echo" default:"true" doc:"Show the answer as it is typed. A hidden one is masked from then on."`
}

func (a pauseArgs) Validate() error {
	if a.Wait != nil && a.Minutes != nil {
		return errors.New("give either seconds or minutes")
	}
	return nil
}

func planPause(ctx context.Context, h Reader, a pauseArgs) (Plan, error) {
	if a.Minutes != nil {
		a.Wait = new(time.Duration(*a.Minutes * float64(time.Minute)))
	}
	values := value.NewDict("user_input", "")
	if a.Wait != nil {
		return Plan{Values: values, Changes: []Change{{
			Summary: strings.TrimSpace(fmt.Sprintf("pause for %s %s", *a.Wait, a.Prompt)), Passive: true,
			Apply: func(ctx context.Context, _ Writer) error { return sleep.For(ctx, *a.Wait) },
		}}}, nil
	}
	ask := h.call.vars.run.asker()
	if ask == nil {
		h.Warn("not waiting for an answer, since there is no terminal")
		return Plan{Values: values}, nil
	}
	answer, err := ask(ctx, cmp.Or(a.Prompt, "Press Enter to go on, or Ctrl-C to stop"), !a.Echo)
	values.Set("user_input", answer)
	return Plan{Values: values}, err
}
