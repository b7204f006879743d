package controlplane

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/pod-security-admission/admission/api/load"
	"k8s.io/pod-security-admission/admission/api/validation"

	"example.com/runner/internal/diag"
	"example.com/runner/runner"
)

type admissionConfiguration struct {
	metav1.TypeMeta `json:",inline"`
	Plugins         []struct {
		Name          string          `json:"name"`
		Path          string          `json:"path"`
		Configuration json.RawMessage `json:"configuration"`
	} `json:"plugins"`
}

// plugins are those that read a configuration. The API server passes over any other name.
var plugins = map[string]struct {
	offByDefault bool
	// check is nil where only the API server judges the configuration.
	check func(what string, data []byte) error
}{
	"PodSecurity": {check: checkPodSecurity}, "EventRateLimit": {true, checkEventRateLimit},
	"ImagePolicyWebhook": {offByDefault: true}, "PodNodeSelector": {offByDefault: true}, "PodTolerationRestriction": {offByDefault: true},
	"ResourceQuota": {}, "MutatingAdmissionWebhook": {}, "ValidatingAdmissionWebhook": {}, "MutatingAdmissionPolicy": {}, "ValidatingAdmissionPolicy": {},
}

func admissionDocument(fields *runner.Dict) document {
	return document{"admission_config", fields, metav1.TypeMeta{APIVersion: "apiserver.config.k8s.io/v1", Kind: "AdmissionConfiguration"}}
}

func readAdmission(fields *runner.Dict) (config admissionConfiguration, err error) {
	if fields.Len() > 0 {
		err = admissionDocument(fields).decode(&config)
	}
	return config, err
}

func pluginsToEnable(fields *runner.Dict) (names []string) {
	config, _ := readAdmission(fields) // Check has reported it
	for _, plugin := range config.Plugins {
		if plugins[plugin.Name].offByDefault {
			names = append(names, plugin.Name)
		}
	}
	return names
}

func checkAdmission(fields *runner.Dict) error {
	config, err := readAdmission(fields)
	if err != nil {
		return err
	}
	var findings []error
	seen := map[string]bool{}
	for _, given := range config.Plugins {
		var err error
		what := "admission_config: " + given.Name
		switch plugin, known := plugins[given.Name]; {
		case !known:
			err = diag.Suggest(fmt.Errorf("admission_config: no admission plugin named %q takes a configuration", given.Name), given.Name, slices.Sorted(maps.Keys(plugins)))
		case seen[given.Name]:
			err = fmt.Errorf("%s is listed twice, and only the first would count", what)
		case given.Path != "":
			err = runner.Hint(fmt.Errorf("%s has a path, whose file can be neither checked nor watched", what), "put its content under configuration")
		case !strings.HasPrefix(string(given.Configuration), "{"):
			err = fmt.Errorf("%s needs a mapping as its configuration", what)
		case plugin.check != nil:
			err = plugin.check(what, given.Configuration)
		}
		findings, seen[given.Name] = append(findings, err), true
	}
	return errors.Join(findings...)
}

func oneOf(what, field, given string, choices ...string) error {
	if slices.Contains(choices, given) {
		return nil
	}
	return runner.Hint(fmt.Errorf("%s: %s is %q", what, field, given), "write %s", strings.Join(choices, " or "))
}

// checkPodSecurity applies the API server's own rules.
func checkPodSecurity(what string, data []byte) error {
	config, err := load.LoadFromData(data)
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return about(what, validation.ValidatePodSecurityConfiguration(config))
}

func checkEventRateLimit(what string, data []byte) error {
	var config struct {
		metav1.TypeMeta `json:",inline"`
		Limits          []struct {
			Type      string `json:"type"`
			QPS       int32  `json:"qps"`
			Burst     int32  `json:"burst"`
			CacheSize int32  `json:"cacheSize"`
		} `json:"limits"`
	}
	if err := decodeStrictly(what, data, &config); err != nil {
		return err
	}
	findings := []error{oneOf(what, "apiVersion", config.APIVersion, "eventratelimit.admission.k8s.io/v1alpha1"), oneOf(what, "kind", config.Kind, "Configuration")}
	if len(config.Limits) == 0 {
		findings = append(findings, fmt.Errorf("%s has no limits", what))
	}
	for i, limit := range config.Limits {
		findings = append(findings, oneOf(what, fmt.Sprintf("limits[%d].type", i), limit.Type, "Server", "Namespace", "User", "SourceAndObject"))
		if limit.QPS <= 0 || limit.Burst <= 0 || limit.CacheSize < 0 {
			findings = append(findings, fmt.Errorf("%s: limits[%d] needs a qps and a burst above zero, and no negative cacheSize", what, i))
		}
	}
	return errors.Join(findings...)
}
