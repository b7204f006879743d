package registration

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"

	"example.com/runner/internal/transport"
	"example.com/runner/modules/cluster/internal/cluster"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/internal/httpclient"
	"example.com/runner/runner"
)

const (
	// receiptName is a ConfigMap in kube-system with a digest of each accepted registration, by service.
	receiptName   = "runner-registration"
	receiptFormat = "1"
)

type registerArgs struct {
	cluster.RegistrationSpec
	Name          string   `yaml:"name" var:"cluster_name"`
	Distribution  string   `var:"distribution"`
	Playbook      string   `yaml:"playbook" default:"PLAYBOOK" doc:"The playbook's name, for the command that resumes a stopped run."`
	RemainingTags []string `yaml:"remaining_tags" doc:"The tags of this task and of all that follows it, for that command."`
	kubeapi.Args
}

func (a registerArgs) Validate() error { return checkURL(a.URL) }

type registration struct {
	identity
	Distribution string            `json:"distribution,omitempty"`
	Labels       map[string]string `json:"labels,omitempty"`
}

type registerResult struct {
	ClusterID  string `yaml:"cluster_id"`
	Registered bool   `yaml:"registered"`
}

func planRegister(ctx context.Context, _ runner.Reader, a registerArgs, client *kubeapi.Client) (runner.Plan, error) {
	who, err := identify(ctx, client, a.Name)
	if err != nil {
		return runner.Plan{}, err
	}
	body, err := json.MarshalIndent(registration{who, a.Distribution, a.Labels}, "", "  ")
	if err != nil {
		return runner.Plan{}, err
	}
	stored, err := client.ConfigMap(ctx, receiptName)
	if err != nil {
		return runner.Plan{}, err
	}
	key := fmt.Sprintf("%.8x", sha256.Sum256([]byte(httpclient.Redact(a.URL))))
	receipt := map[string]string{"format": receiptFormat, key: fmt.Sprintf("%x", sha256.Sum256(body))}
	result := &registerResult{who.ClusterID, stored != nil && stored.Data["format"] == receiptFormat && stored.Data[key] == receipt[key]}
	plan := runner.Plan{Values: result}
	if result.Registered {
		return plan, nil
	}
	plan.Add(runner.Change{Summary: "register the cluster with " + service(a.URL), After: string(body), Apply: func(ctx context.Context, h runner.Writer) error {
		if err := post(ctx, a.URL, strings.TrimSpace(a.Token), body); err != nil {
			return a.refused(ctx, h.Reader, err)
		}
		result.Registered = true
		// A manager for each service, so that one's receipt does not remove another's.
		_, err := client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Apply(ctx, coreapply.ConfigMap(receiptName, metav1.NamespaceSystem).WithData(receipt),
			metav1.ApplyOptions{FieldManager: kubeapi.FieldManager + "-" + key, Force: true})
		return kubeapi.Explain(err, "note the registration in the ConfigMap %s", receiptName)
	}})
	return plan, nil
}

// refused stops the run for a service that asked for patience, and lets it go on otherwise.
func (a registerArgs) refused(ctx context.Context, h runner.Reader, cause error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if refusal, _ := errors.AsType[httpclient.StatusError](cause); !refusal.Busy {
		h.Warn("the cluster is not registered with %s: %v; the next run tries again", service(a.URL), cause)
		return runner.ErrUnchanged
	}
	err := fmt.Errorf("%s is still busy after %d tries: %w", service(a.URL), httpclient.Tries, cause)
	if len(a.RemainingTags) == 0 {
		return runner.Hint(err, "the registration and all that follows it are left; run this again later")
	}
	command := []string{"runner", "play", a.Playbook}
	var inventory string
	if known, _ := h.Var("inventory_file", &inventory); known { // the hint is of use without it
		command = append(command, "-i", inventory)
	}
	return runner.Hint(err, "left to do: the registration, %s; resume later, with your other flags, by: %s",
		strings.Join(a.RemainingTags, ", "), transport.Quote(append(command, "--tags", strings.Join(a.RemainingTags, ","))...))
}
