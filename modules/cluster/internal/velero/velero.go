// Package velero has Velero make and restore backups.
package velero

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"example.com/runner/internal/value"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/runner"
)

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{
		runner.NewModule("velero_backup", "Have Velero make a Backup, and succeed only if it is Completed.", kubeapi.Connected(planVeleroBackup)).Returning(veleroValues{}),
		runner.NewModule("velero_restore", "Have Velero restore a Backup, in place or into a scratch namespace.", kubeapi.Connected(planVeleroRestore)).Returning(veleroValues{}),
	}
}

type veleroArgs struct {
	kubeapi.Args
	Name       string        `yaml:"name" doc:"The object's name. One that exists is followed, not made again. Default: a new name each time."`
	Namespace  string        `yaml:"namespace" default:"velero" doc:"Where Velero runs."`
	Namespaces []string      `yaml:"namespaces" doc:"The namespaces to include. Default: all."`
	Spec       *runner.Dict  `yaml:"spec" doc:"Other fields of the object's spec, such as ttl."`
	Timeout    time.Duration `yaml:"timeout" default:"30m" doc:"How long to wait for Velero."`
}

type veleroRestoreArgs struct {
	veleroArgs
	Backup string `yaml:"backup" required:"true" doc:"The Backup to restore, which must be Completed."`
	Into   string `yaml:"into" doc:"Rehearse: restore the one entry of namespaces into this namespace, which must not exist, and touch nothing outside it."`
}

func (a veleroRestoreArgs) Validate() error {
	if a.Into == "" {
		return nil
	}
	if len(a.Namespaces) != 1 || a.Namespaces[0] == a.Into || strings.ContainsAny(a.Namespaces[0], "*?[") {
		return errors.New("into needs exactly one other namespace in namespaces")
	}
	return nil
}

type veleroValues struct {
	Name     string `yaml:"name"`
	Phase    string `yaml:"phase"`
	Warnings int    `yaml:"warnings"`
}

// completed is the goal of a Backup or a Restore. A phase that is not known to be final is waited through.
func completed(o *kubeapi.Object) error {
	phase := manifests.Field[string](o, "status.phase")
	switch phase {
	case "Completed":
		return nil
	case "":
		return errors.New("it has not been taken up; is Velero running?")
	case "PartiallyFailed", "Failed", "FailedValidation", "Deleting":
		causes, _, _ := unstructured.NestedStringSlice(o.Object, "status", "validationErrors")
		if reason := manifests.Field[string](o, "status.failureReason"); reason != "" {
			causes = append(causes, reason)
		}
		if count := manifests.Field[int64](o, "status.errors"); count > 0 {
			causes = append(causes, fmt.Sprintf("%d errors", count))
		}
		return runner.Permanent(errors.New(strings.Join(append([]string{"it is " + phase}, causes...), ": ")))
	}
	return errors.New("it is " + phase)
}

// velero is the objects of one kind.
type velero struct {
	dynamic.ResourceInterface
	kind string
}

func (a veleroArgs) objects(api *kubeapi.Client, kind string) velero {
	resource := schema.GroupVersionResource{Group: "velero.io", Version: "v1", Resource: strings.ToLower(kind) + "s"}
	return velero{api.Dynamic.Resource(resource).Namespace(a.Namespace), kind}
}

func (v velero) find(ctx context.Context, name string) (*kubeapi.Object, error) {
	if name == "" {
		return nil, nil
	}
	object, err := kubeapi.Found(v.Get(ctx, name, metav1.GetOptions{}))
	return object, kubeapi.Explain(err, "read the %s %s", v.kind, name)
}

func planVeleroBackup(ctx context.Context, _ runner.Reader, a veleroArgs, api *kubeapi.Client) (runner.Plan, error) {
	return a.plan(ctx, a.objects(api, "Backup"), manifests.Fields{}, func() error { return nil })
}

func planVeleroRestore(ctx context.Context, _ runner.Reader, a veleroRestoreArgs, api *kubeapi.Client) (runner.Plan, error) {
	fields := manifests.Fields{"backupName": a.Backup}
	if a.Into != "" {
		fields["namespaceMapping"], fields["includeClusterResources"] = map[string]string{a.Namespaces[0]: a.Into}, false
	}
	return a.plan(ctx, a.objects(api, "Restore"), fields, func() error { return a.checkSource(ctx, api) })
}

func (a veleroRestoreArgs) checkSource(ctx context.Context, api *kubeapi.Client) error {
	source, err := a.objects(api, "Backup").find(ctx, a.Backup)
	if err != nil {
		return err
	} else if source == nil {
		return runner.Hint(fmt.Errorf("the namespace %s has no Backup %s", a.Namespace, a.Backup), "a new cluster lists them once Velero has read the storage location")
	}
	if err := completed(source); err != nil {
		return fmt.Errorf("the Backup %s cannot be restored: %w", a.Backup, err)
	}
	if a.Into == "" {
		return nil
	}
	taken, err := kubeapi.Found(api.CoreV1().Namespaces().Get(ctx, a.Into, metav1.GetOptions{}))
	if taken != nil {
		return runner.Hint(fmt.Errorf("the namespace %s exists, so it is no scratch namespace", a.Into), "delete it, or choose another")
	}
	return kubeapi.Explain(err, "read the namespace %s", a.Into)
}

// object has the user's spec under the fields that the arguments decide.
func (a veleroArgs) object(kind string, fields manifests.Fields) (*kubeapi.Object, error) {
	if len(a.Namespaces) > 0 {
		fields["includedNamespaces"] = a.Namespaces
	}
	for key, given := range a.Spec.All() {
		if _, decided := fields[value.Text(key)]; decided {
			return nil, fmt.Errorf("spec has %v, which another argument sets", key)
		}
		fields[value.Text(key)] = value.Plain(given)
	}
	name := cmp.Or(a.Name, "runner-"+time.Now().UTC().Format("20060102-150405-")+strings.ToLower(rand.Text()[:4]))
	objects, err := manifests.From(manifests.New("velero.io/v1", manifests.Ref{Kind: kind, Name: name}, manifests.Fields{"spec": fields}))
	if err != nil {
		return nil, err
	}
	return objects[0], nil
}

// plan calls check before it plans a new object.
func (a veleroArgs) plan(ctx context.Context, v velero, fields manifests.Fields, check func() error) (runner.Plan, error) {
	wanted, err := a.object(v.kind, fields)
	if err != nil {
		return runner.Plan{}, err
	}
	existing, err := v.find(ctx, a.Name)
	if err != nil {
		return runner.Plan{}, err
	}
	values := &veleroValues{Name: wanted.GetName()}
	plan := runner.Plan{Values: values}
	if existing != nil {
		if key := differingField(wanted, existing); key != "" {
			return plan, runner.Hint(fmt.Errorf("the %s %s exists with another %s", v.kind, a.Name, key), "choose another name")
		}
	} else {
		create := func(ctx context.Context, dryRun ...string) error {
			_, err := v.Create(ctx, wanted, metav1.CreateOptions{FieldManager: kubeapi.FieldManager, FieldValidation: metav1.FieldValidationStrict, DryRun: dryRun})
			if apierrors.IsNotFound(err) {
				return runner.Hint(fmt.Errorf("the namespace %s has no Velero: %w", a.Namespace, err), "install it first, as with the addon velero")
			}
			return kubeapi.Explain(err, "create the %s %s", v.kind, values.Name)
		}
		if err := cmp.Or(create(ctx, metav1.DryRunAll), check()); err != nil {
			return runner.Plan{}, err
		}
		plan.Add(runner.Change{Summary: "create the " + v.kind + " " + values.Name, Apply: func(ctx context.Context, _ runner.Writer) error { return create(ctx) }})
	}
	plan.Add(runner.Change{Summary: "wait for Velero", Passive: true, Apply: func(ctx context.Context, h runner.Writer) error {
		if err := v.await(ctx, a.Timeout, values); err != nil {
			return runner.Hint(err, "velero %s describe %s has the details", strings.ToLower(v.kind), values.Name)
		}
		if values.Warnings > 0 {
			h.Warn("the %s %s is Completed, with %d warnings", v.kind, values.Name, values.Warnings)
		}
		return runner.ErrUnchanged
	}})
	return plan, nil
}

// differingField compares only what says which data is meant, since Velero fills in and rewrites other fields.
func differingField(wanted, existing *kubeapi.Object) string {
	for _, key := range []string{"backupName", "includedNamespaces", "namespaceMapping"} {
		want, have := manifests.Field[any](wanted, "spec."+key), manifests.Field[any](existing, "spec."+key)
		if !reflect.DeepEqual(want, have) && (want != nil || !reflect.DeepEqual(have, []any{"*"})) {
			return key
		}
	}
	return ""
}

func (v velero) await(ctx context.Context, timeout time.Duration, values *veleroValues) error {
	return runner.Until(ctx, timeout, "the "+v.kind+" "+values.Name, func(ctx context.Context) error {
		object, err := v.Get(ctx, values.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) || kubeapi.Refused(err) {
			return runner.Permanent(err)
		} else if err != nil {
			return err
		}
		values.Phase, values.Warnings = manifests.Field[string](object, "status.phase"), int(manifests.Field[int64](object, "status.warnings"))
		return completed(object)
	})
}
