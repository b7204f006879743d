package runner

import (
	"fmt"
	"strings"

	"example.com/runner/internal/event"
	"example.com/runner/internal/template"
	"example.com/runner/internal/value"
	"example.com/runner/runner/internal/playbook"
)

// environment evaluates the task's keyword of that name, entry by entry.
func (a *attempt) environment() (map[string]string, error) {
	all := map[string]string{}
	for _, setting := range a.task.Environment {
		parts := []any{setting.Value}
		if written, isMapping := setting.Value.(*value.Dict); isMapping {
			parts = nil
			for name, v := range written.All() {
				parts = append(parts, value.NewDict(name, v))
			}
		}
		for _, part := range parts {
			var variables *value.Dict
			err := evalSetting(a.scope.env(), &playbook.Setting{Value: part, Pos: setting.Pos}, &variables)
			if err != nil && !a.awaitsFacts(err) {
				return nil, err
			}
			for name, v := range variables.All() {
				all[value.Text(name)] = value.Text(v)
			}
		}
	}
	return all, nil
}

// awaitsFacts reports whether an entry of the environment is left out because its facts are still to be gathered.
func (a *attempt) awaitsFacts(err error) bool {
	if a.task == a.play.play.Gather || a.task.Module == "setup" && template.IsUndefined(err) {
		return true
	}
	if !template.IsUndefined(err) || !strings.Contains(err.Error(), "'ansible_env' is undefined") {
		return false
	}
	a.emit(Event{Kind: event.Warning, Message: fmt.Sprintf("%v, since no facts are gathered yet; that entry of the environment is left out", err)})
	return true
}
