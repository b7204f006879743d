package controlplane

import (
	"encoding/json"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"example.com/runner/internal/value"
	"example.com/runner/runner"
)

const heading = "# Managed by runner, format 1. Changes made here are overwritten.\n"

// document is a variable that becomes one of the API server's files. It may leave its type out.
type document struct {
	variable string
	fields   *runner.Dict
	metav1.TypeMeta
}

func (d document) json() ([]byte, error) {
	fields := value.Plain(d.fields).(map[string]any)
	for key, wanted := range map[string]string{"apiVersion": d.APIVersion, "kind": d.Kind} {
		if given, set := fields[key]; set && given != wanted {
			return nil, runner.Hint(fmt.Errorf("%s has the %s %v", d.variable, key, given), "it must be %s", wanted)
		}
		fields[key] = wanted
	}
	return json.Marshal(fields)
}

func (d document) text() (string, error) {
	data, err := d.json()
	if err == nil {
		data, err = yaml.JSONToYAML(data)
	}
	return heading + string(data), err
}

func (d document) decode(into any) error {
	data, err := d.json()
	if err != nil {
		return err
	}
	return decodeStrictly(d.variable, data, into)
}

// decodeStrictly refuses an unknown field. The API server would drop it, and a rule would then
// match more than was meant.
func decodeStrictly(what string, data []byte, into any) error {
	findings, err := strictjson.UnmarshalStrict(data, into)
	if err != nil {
		findings = append(findings, err)
	}
	return about(what, findings)
}

// about names the variable in each finding.
func about[E error](what string, findings []E) (all error) {
	for _, finding := range findings {
		all = errors.Join(all, fmt.Errorf("%s: %w", what, finding))
	}
	return all
}
