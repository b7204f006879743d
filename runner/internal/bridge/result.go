package bridge

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"example.com/runner/internal/transport"
	"example.com/runner/internal/value"
)

// Result is what a module reported.
type Result struct {
	// Values is what register gets.
	Values           *value.Dict
	Changed, Skipped bool
	// Failure is set if the module failed.
	Failure  error
	Facts    *value.Dict
	Warnings []string
	Diffs    []Diff
}

// Diff is text before and after a change, or a difference that the module wrote out itself.
type Diff struct{ Path, Before, After, Prepared string }

func readResult(ran transport.Result) *Result {
	values, rest := firstObject(ran.Stdout)
	if second, _ := firstObject(rest); values == nil || second.Len() > 0 {
		cause := lastLine(ran.Stderr)
		switch last := lastLine(ran.Stdout); {
		case values != nil:
			cause = "it printed more than one JSON object"
		case cause == "" && strings.HasPrefix(last, "{"): // which may repeat its arguments
			cause = "what it printed is not valid JSON"
		case cause == "":
			cause = last
		}
		message := strings.TrimSuffix(fmt.Sprintf("the module ended with status %d and gave no result: %s", ran.Exit, cause), ": ")
		values = value.NewDict("failed", true, "msg", message, "rc", ran.Exit, "module_stdout", ran.Stdout, "module_stderr", ran.Stderr)
	}
	get := func(name string) any { v, _ := values.Get(name); return v }
	r := &Result{Values: values, Changed: isTrue(get("changed")), Skipped: isTrue(get("skipped"))}
	r.Facts, _ = get("ansible_facts").(*value.Dict)
	r.Diffs = readDiffs(get("diff"))
	if _, says := values.Get("failed"); isTrue(get("failed")) || !says && get("rc") != nil && value.Text(get("rc")) != "0" {
		r.Failure = errors.New(failureText(values))
	}
	for _, name := range values.Keys() {
		switch v := get(name); name {
		case "stdout", "stderr":
			if text, isText := v.(string); isText && get(name+"_lines") == nil {
				values.Set(name+"_lines", value.From(value.Lines(text)))
			}
		case "warnings", "deprecations":
			r.readWarnings(name, v)
		case "results": // a playbook takes that name for a loop's
			if _, isList := v.([]any); !isList {
				values.Delete(name)
				values.Set("ansible_module_results", v)
			}
		case "exception":
			values.Set(name, messageOf(v))
		default:
			// The invocation repeats the arguments, secrets included.
			if name == "invocation" || strings.HasPrefix(name, "_ansible_") {
				values.Delete(name)
			}
		}
	}
	return r
}

// firstObject passes over what a shell profile or a library printed around the result.
func firstObject(output string) (object *value.Dict, rest string) {
	offset := 0
	for line := range strings.Lines(output) {
		if strings.HasPrefix(strings.TrimSpace(line), "{") {
			var raw json.RawMessage
			decoder := json.NewDecoder(strings.NewReader(output[offset:]))
			if decoder.Decode(&raw) != nil {
				return nil, ""
			}
			parsed, _ := value.ParseJSON(raw) // then it is no mapping
			object, _ = parsed.(*value.Dict)
			return object, output[offset+int(decoder.InputOffset()):]
		}
		offset += len(line)
	}
	return nil, ""
}

// isTrue also reads the texts that a shell script prints for a boolean.
func isTrue(v any) bool {
	if meaning, err := value.Bool(v); err == nil {
		return meaning
	}
	return v != nil && v != ""
}

func failureText(values *value.Dict) string {
	var parts []string
	if message, _ := values.Get("msg"); message != nil && message != "" {
		parts = append(parts, strings.TrimSpace(value.Text(message)))
	} else {
		parts = append(parts, "the module failed and gave no message")
	}
	if stderr, _ := values.Get("stderr"); stderr != nil && !strings.Contains(parts[0], lastLine(value.Text(stderr))) {
		parts = append(parts, lastLine(value.Text(stderr)))
	}
	return strings.Join(parts, ": ")
}

func (r *Result) readWarnings(name string, v any) {
	var kept []any
	for _, warning := range listOf(v) {
		message := messageOf(warning)
		if r.Warnings = append(r.Warnings, message); name == "warnings" {
			kept = append(kept, message)
		} else {
			kept = append(kept, value.NewDict("msg", message))
		}
	}
	if r.Values.Set(name, kept); len(kept) == 0 {
		r.Values.Delete(name)
	}
}

// messageOf reads a text, a mapping with "msg", or the one with an "event" that ansible-core has sent since 2.19.
func messageOf(v any) string {
	if d, ok := v.(*value.Dict); ok {
		for _, name := range []string{"event", "msg"} {
			if inner, has := d.Get(name); has {
				return messageOf(inner)
			}
		}
	}
	return value.Text(v)
}

func listOf(v any) []any {
	if list, ok := v.([]any); ok || v == nil {
		return list
	}
	return []any{v}
}

func readDiffs(v any) (diffs []Diff) {
	for _, entry := range listOf(v) {
		d, ok := entry.(*value.Dict)
		if !ok {
			continue
		}
		text := func(name string) string {
			v, _ := d.Get(name)
			if text, isText := v.(string); isText || v == nil {
				return text
			}
			indented, _ := json.MarshalIndent(value.Plain(v), "", "    ") // it came from JSON
			return string(indented) + "\n"
		}
		if diff := (Diff{text("after_header"), text("before"), text("after"), text("prepared")}); diff.Before != diff.After || diff.Prepared != "" {
			diffs = append(diffs, diff)
		}
	}
	return diffs
}
