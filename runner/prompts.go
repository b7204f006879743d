package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"example.com/runner/internal/diag"
	"example.com/runner/internal/passhash"
	"example.com/runner/runner/internal/playbook"
)

// openPrompts are the play's vars_prompt that -e has not answered.
func (r *run) openPrompts(play *playbook.Play) (open []playbook.Prompt) {
	for _, prompt := range play.Prompts {
		if _, given := r.extraVars.Get(prompt.Name); !given {
			open = append(open, prompt)
		}
	}
	return open
}

// checkPrompts refuses a run that would come to a question that nobody can answer.
func (r *run) checkPrompts() error {
	var problems []error
	if r.Step && r.Ask == nil {
		problems = append(problems, diag.Hint(errors.New("there is no terminal to ask before each task"), "leave --step out"))
	}
	for _, play := range r.plays {
		for _, prompt := range r.openPrompts(play) {
			if r.Ask == nil && prompt.Default == nil {
				problems = append(problems, diag.Hint(diag.Errorf(prompt.Pos, "there is no terminal to ask for %s", prompt.Name),
					"give it with -e, or give the prompt a default"))
			}
		}
	}
	return errors.Join(problems...)
}

func (r *run) askPrompts(ctx context.Context, play *playbook.Play) error {
	for _, prompt := range r.openPrompts(play) {
		answer, err := r.askPrompt(ctx, play, prompt)
		if err != nil {
			return diag.At(prompt.Pos, err)
		}
		play.PlayVars.Set(prompt.Name, answer)
	}
	return nil
}

func (r *run) askPrompt(ctx context.Context, play *playbook.Play, prompt playbook.Prompt) (string, error) {
	env := r.staticScope(play, &play.Context, nil).env()
	question, fallback, private, confirm, hashing := prompt.Name, "", true, false, passhash.Options{}
	err := errors.Join(evalSetting(env, prompt.Question, &question), evalSetting(env, prompt.Default, &fallback),
		evalSetting(env, prompt.Private, &private), evalSetting(env, prompt.Confirm, &confirm), evalSetting(env, prompt.Encrypt, &hashing.Scheme),
		evalSetting(env, prompt.Salt, &hashing.Salt), evalSetting(env, prompt.SaltSize, &hashing.SaltSize))
	if err != nil {
		return "", err
	}
	if question = strings.TrimRight(question, ": \n"); fallback != "" && !private {
		question += " [" + fallback + "]"
	}
	var answer string
	if ask := r.asker(); ask == nil {
		r.warn(fmt.Sprintf("there is no terminal to ask for %s, so it has its default", prompt.Name))
	} else if answer, err = askUntilConfirmed(ctx, ask, question+":", private, confirm); err != nil {
		return "", err
	}
	if answer = cmp.Or(answer, fallback); hashing.Scheme == "" {
		return answer, nil
	}
	return passhash.Hash(answer, hashing)
}

func askUntilConfirmed(ctx context.Context, ask func(context.Context, string, bool) (string, error), question string, private, confirm bool) (string, error) {
	for lead := ""; ; lead = "The two answers differ. " {
		answer, err := ask(ctx, lead+question, private)
		if err != nil || !confirm {
			return answer, err
		}
		if again, err := ask(ctx, "The same again:", private); err != nil || again == answer {
			return answer, err
		}
	}
}

// Ask puts a question to the operator. Without a terminal there is no answer.
func (h Reader) Ask(ctx context.Context, question string) (answer string, answered bool, err error) {
	ask := h.call.vars.run.asker()
	if ask == nil {
		return "", false, nil
	}
	answer, err = ask(ctx, question, false)
	return answer, err == nil, err
}

// Notice tells the operator something about the run as a whole.
func (h Reader) Notice(format string, args ...any) { h.call.attempt.play.notice(format, args...) }
