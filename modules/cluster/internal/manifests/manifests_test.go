package manifests

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	const pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\n"
	for text, want := range map[string]string{
		"# nothing\n---\n":                 "[]",
		"---\n" + pod + "---\n---\n" + pod: "[Pod a Pod a]",
		`{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "namespace": "b"}}]}`: "[Pod b/a]",
		"apiVersion: v1\nkind: List\nitems: [7]":                  "document 1: item 1: it has no kind",
		"kind: Pod\nmetadata: {name: a}":                          "document 1: Pod has no valid apiVersion",
		pod + "---\n- a list":                                     "document 2 is not a Kubernetes object",
		"apiVersion: v1\nkind: Pod\nmetadata: {generateName: a-}": "document 1: Pod has only generateName, so every run would make another",
	} {
		objects, err := Parse(text)
		got := fmt.Sprint(Refs(objects...))
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func randomText(random *rand.Rand) string {
	pieces := []string{"---", "\n", " ", ": ", "#", "'", `"`, "{{ a }}", "yes", "null", "0x1f", "1e3", "é", "\t", "...", "- ", "|", "&a", "*a", `\`}
	var text strings.Builder
	for range random.IntN(6) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func TestTextStaysText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		want := Fields{"a": randomText(random), "b": randomText(random)}
		objects, err := From(New("v1", Ref{Kind: "ConfigMap", Name: "c"}, Fields{"data": want}))
		if err != nil || len(objects) != 1 || !reflect.DeepEqual(Field[Fields](objects[0], "data"), want) {
			t.Fatalf("%q became %v, %v", want, objects, err)
		}
	}
}

func TestNoDiffShowsASecret(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	secret := func() *Object {
		text := "hunter2" + randomText(random)
		objects, err := From(New("v1", Ref{Kind: "Secret", Name: "s"}, Fields{"stringData": Fields{fmt.Sprint("k", random.IntN(2)): text},
			"metadata": Fields{"annotations": Fields{lastApplied: text}}}))
		if err == nil && random.IntN(2) == 0 {
			objects[0], err = normalize(objects[0])
		}
		if err != nil {
			t.Fatal(err)
		}
		return []*Object{objects[0], objects[0], nil}[random.IntN(3)]
	}
	for range 300 {
		change, err := describe("update", Ref{}, secret(), secret())
		diff := change.Before + change.After
		if err != nil || strings.Contains(diff, "hunter") || strings.Contains(diff, base64.StdEncoding.EncodeToString([]byte("hunter"))) {
			t.Fatalf("%v:\n%s", err, diff)
		}
	}
}

func TestOrderDoesNotDependOnTheInput(t *testing.T) {
	var want []*Object
	for _, kind := range strings.Fields("apiextensions.k8s.io/v1:CustomResourceDefinition node.k8s.io/v1:RuntimeClass v1:ServiceAccount " +
		"rbac.authorization.k8s.io/v1:RoleBinding apps/v1:Deployment serving.example.com/v1:Service admissionregistration.k8s.io/v1:ValidatingWebhookConfiguration") {
		apiVersion, kind, _ := strings.Cut(kind, ":")
		want = append(want, &Object{Object: New(apiVersion, Ref{Kind: kind, Name: "a"}, nil)})
	}
	random := rand.New(rand.NewPCG(5, 6))
	for range 100 {
		given := slices.Clone(want)
		random.Shuffle(len(given), reflect.Swapper(given))
		if got := Order(given); !slices.Equal(got, want) {
			t.Fatalf("got %v", Refs(got...))
		}
	}
}

func TestGoals(t *testing.T) {
	available := Condition{Type: "Available", Status: "True"}.Met
	for _, c := range []struct {
		goal         Goal
		status, want string
	}{
		{Ready, "{active: 1}", "it has no condition Complete"},
		{Ready, "{conditions: [{type: Failed, status: 'True', reason: DeadlineExceeded}]}", "it failed: DeadlineExceeded"},
		{Ready, "{conditions: [{type: Complete, status: 'True'}]}", "<nil>"},
		{available, "{conditions: [{type: Available, status: 'True', observedGeneration: 1}]}", "its controller has not seen the latest change"},
		{available, "{observedGeneration: 2, conditions: [{type: Available, status: 'False', reason: Full}]}", "Available is False: Full"},
		{Gone, "{}", "it still exists, with the finalizers keep"},
	} {
		objects, err := Parse("apiVersion: batch/v1\nkind: Job\nmetadata: {name: a, generation: 2, finalizers: [keep]}\nstatus: " + c.status)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(c.goal(objects[0])); got != c.want {
			t.Errorf("%s: got %s, want %s", c.status, got, c.want)
		}
	}
}

func TestImageTag(t *testing.T) {
	for image, want := range map[string]string{"a": "", "registry:5000/a": "", "registry:5000/a:v1": "v1", "a:v1@sha256:00": "v1", "a@sha256:00": ""} {
		if got := ImageTag(image); got != want {
			t.Errorf("%s: got %q, want %q", image, got, want)
		}
	}
}

func TestRolloutStates(t *testing.T) {
	const set, seen = "kind: DaemonSet, status: {observedGeneration: 2, desiredNumberScheduled: 3, ", "kind: Deployment, spec: {replicas: 2}, status: {observedGeneration: 2, "
	for fields, want := range map[string]string{
		"kind: DaemonSet, status: {observedGeneration: 1, desiredNumberScheduled: 3, updatedNumberScheduled: 3, numberAvailable: 3}": errUnseen.Error(),
		"kind: DaemonSet, status: {observedGeneration: 2}":                                                                           "no node can run it",
		set + "updatedNumberScheduled: 1, numberAvailable: 3}":                                                                       "1 of 3 pods updated",
		set + "updatedNumberScheduled: 1, numberAvailable: 3}, spec: {updateStrategy: {type: OnDelete}}":                             "<nil>",
		set + "updatedNumberScheduled: 3, numberAvailable: 2}":                                                                       "2 of 3 pods ready",
		set + "updatedNumberScheduled: 3, numberAvailable: 3}":                                                                       "<nil>",
		seen + "replicas: 2, updatedReplicas: 1, availableReplicas: 2}":                                                              "1 of 2 pods updated",
		seen + "replicas: 3, updatedReplicas: 2, availableReplicas: 2}":                                                              "1 of 3 pods are old",
		seen + "replicas: 2, updatedReplicas: 2, availableReplicas: 1}":                                                              "1 of 2 pods ready",
		seen + "replicas: 2, updatedReplicas: 2, availableReplicas: 2}":                                                              "<nil>",
	} {
		objects, err := Parse("{apiVersion: apps/v1, metadata: {name: a, generation: 2}, " + fields + "}")
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(RolledOut(objects[0])); got != want {
			t.Errorf("%s: got %s, want %s", fields, got, want)
		}
	}
}

func TestDiffsHideSecretData(t *testing.T) {
	objects := func(password string) []*Object {
		parsed, err := Decode("---\n# nothing\n---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {same: c2FtZQ==}, stringData: {password: " + password + "}}\n" +
			"---\n{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Secret, data: {inner: c2FtZQ==}}]}\n" +
			"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {mtu: '1400'}}\n")
		if err != nil || len(parsed) != 3 {
			t.Fatalf("got %d objects, %v", len(parsed), err)
		}
		return parsed
	}
	before, after, err := Comparable(objects("hunter1"), objects("hunter2"))
	if err != nil || strings.Contains(before+after, "hunter") || strings.Contains(before+after, "c2FtZQ") {
		t.Fatalf("%v\n%s%s", err, before, after)
	}
	for _, want := range []string{"same: (hidden)", "password: (hidden, changed)", `mtu: "1400"`} {
		if !strings.Contains(after, want) {
			t.Errorf("want %q in:\n%s", want, after)
		}
	}
}
