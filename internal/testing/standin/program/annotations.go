package main

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
)

// annotate publishes, as upstream does at each start, the flags and variables that are in force, without tokens.
func (k *kubelet) annotate(ctx context.Context) error {
	conceal := func(name, text string) string {
		if strings.HasSuffix(strings.ToLower(name), "token") {
			return "********"
		}
		return text
	}
	role := os.Args[1]
	given, err := loadConfig(k.product, role, os.Args[2:], func(name string) string {
		if strings.HasSuffix(name, "_CONFIG_FILE") {
			return os.Getenv(name)
		}
		return ""
	})
	if err != nil {
		return err
	}
	args, variables := []string{role}, map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		for _, text := range given[key] {
			args = append(args, "--"+key, conceal(key, text))
		}
	}
	for _, assignment := range os.Environ() {
		if name, text, _ := strings.Cut(assignment, "="); strings.HasPrefix(name, strings.ToUpper(k.Product)+"_") {
			variables[name] = conceal(name, text)
		}
	}
	argsText, _ := json.Marshal(args) // text always encodes
	variablesText, _ := json.Marshal(variables)
	annotations := object{k.Product + ".io/node-args": string(argsText), k.Product + ".io/node-env": string(variablesText)}
	return k.api.call(ctx, http.MethodPatch, k.nodePath(), object{"metadata": object{"annotations": annotations}}, nil)
}
