package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/yaml"

	"example.com/runner/modules/cluster/internal/controlplane"
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/modules/cluster/internal/manifests"
	"example.com/runner/modules/internal/hostfs"
	"example.com/runner/modules/internal/lists"
	"example.com/runner/runner"
)

const (
	// unfinishedFile names the pods whose manifests may be new, but which were not yet seen to run.
	// Without it, a second run would take a broken server for done, and break the next.
	unfinishedFile    = "/var/lib/kubelet/runner-reconfiguring"
	unfinishedHeading = "format 1\n"
)

func podStamp(pod corev1.Pod) string { return manifests.Variable(pod.Spec.Containers, stampVariable) }

// checkRead fails until the kubelet's pods have the stamps that the outdated ones are to get.
func checkRead(outdated []outdatedPod, pods []corev1.Pod) error {
	for _, o := range outdated {
		if !slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
			return pod.Annotations["kubernetes.io/config.source"] == "file" && pod.Labels["component"] == string(o.Component) && podStamp(pod) == o.stamp
		}) {
			return fmt.Errorf("the kubelet has not read the new manifest of %s", o.Component)
		}
	}
	return nil
}

// outdatedPod is a static pod that was not made from today's options.
type outdatedPod struct {
	staticPod
	// stamp is its new value of stampVariable, which is empty without options.
	stamp string
	// flags are those in its manifest.
	flags controlplane.Flags
}

// findOutdated takes the manifests' text in the order of staticPods, and that of unfinishedFile.
func findOutdated(document object, manifests []string, unfinished string) (outdated []outdatedPod, err error) {
	if unfinished != "" && !strings.HasPrefix(unfinished, unfinishedHeading) {
		return nil, runner.Hint(fmt.Errorf("%s has a format that this runner does not know", unfinishedFile), "use the newer runner that wrote it")
	}
	for i, pod := range staticPods {
		var manifest corev1.Pod
		_ = yaml.Unmarshal([]byte(manifests[i]), &manifest) // one that was cut short has no stamp
		found := outdatedPod{staticPod: pod, stamp: stampOf(dig(document, pod.section...))}
		if podStamp(manifest) == found.stamp && !slices.Contains(strings.Fields(unfinished), string(pod.Component)) {
			continue
		}
		for _, container := range manifest.Spec.Containers {
			found.flags = append(found.flags, lists.Map(container.Command[min(1, len(container.Command)):], controlplane.ParseFlag)...)
		}
		outdated = append(outdated, found)
	}
	return outdated, nil
}

func (n *node) readOutdated(ctx context.Context, h runner.Reader) ([]outdatedPod, error) {
	paths := lists.Map(staticPods, func(pod staticPod) string { return manifestDir + "/" + pod.String() + ".yaml" })
	infos, err := hostfs.ReadAll(ctx, h, append(paths, unfinishedFile)...)
	if err != nil {
		return nil, err
	}
	texts := lists.Map(infos, func(info hostfs.Info) string { return info.Content })
	return findOutdated(n.clusterDocument(), texts, texts[len(staticPods)])
}

// planReconfiguration brings a server's static pods to today's options, and then removes the files
// that none needs. due says that pods restart for it.
func (n *node) planReconfiguration(ctx context.Context, h runner.Reader) (changes []runner.Change, due bool, err error) {
	if !n.isServer() {
		return nil, false, nil
	}
	var unwanted []hostfs.Want
	for _, file := range places.Paths() {
		if n.policies[file] == "" {
			unwanted = append(unwanted, hostfs.Absent{Path: file})
		}
	}
	outdated, err := n.readOutdated(ctx, h)
	if err != nil {
		return nil, false, err
	}
	if due = len(outdated) > 0; due {
		change := runner.Change{Summary: "restart " + lists.Join(outdated, ", ") + " with changed options",
			Disrupts: runner.Disruption{Action: runner.Restart, Unit: controlPlane}, Apply: n.reconfigure}
		change.Before, change.After = flagsDiff(n.clusterDocument(), outdated)
		changes = append(changes, change)
	}
	removals, err := hostfs.Ensure(ctx, h, unwanted...)
	return append(changes, removals...), due, err
}

func (pod staticPod) String() string { return string(pod.Component) }

// flagsDiff shows the extra flags, and what the manifests have for them now. Which others go away only kubeadm knows.
func flagsDiff(document object, pods []outdatedPod) (before, after string) {
	for _, pod := range pods {
		wanted := extraArgs(dig(document, pod.section...))
		for _, flag := range wanted {
			after += fmt.Sprintf("%s --%s\n", pod.Component, flag)
		}
		for _, flag := range pod.flags {
			if wanted.Has(flag.Name) {
				before += fmt.Sprintf("%s --%s\n", pod.Component, flag)
			}
		}
	}
	return before, after
}

// reconfigure needs no API until the new pods run, so it also fixes a server that a flag has stopped.
func (n *node) reconfigure(ctx context.Context, h runner.Writer) error {
	outdated, err := n.readOutdated(ctx, h.Reader)
	if err != nil {
		return err
	} else if len(outdated) == 0 {
		return runner.ErrUnchanged // an upgrade has done it
	}
	if err := hostfs.Put(ctx, h, hostfs.SecretFile(unfinishedFile, unfinishedHeading+lists.Lines(outdated))); err != nil {
		return err
	}
	for _, pod := range outdated {
		if err := n.runKubeadm(ctx, h, n.initDocuments(nil), append([]string{"init", "phase"}, pod.phase...)...); err != nil {
			return err
		}
	}
	if err := n.awaitPods(ctx, h.Reader, outdated); err != nil {
		return runner.Hint(err, "correct the variable, and run this again with --limit %s before the other servers", h.Name())
	}
	if _, err := n.publishOptions(ctx, h.Reader); err != nil {
		return err
	}
	return hostfs.Put(ctx, h, hostfs.Absent{Path: unfinishedFile})
}

// logScript prints the end of a static pod's newest log. The API that could show it may be the one that is down.
const logScript = `log=$(ls -t /var/log/pods/kube-system_"$1"_*/*/*.log 2>/dev/null | head -n 1)
[ -z "$log" ] || { grep -aE 'unknown flag|not defined' "$log" | head -n 1; tail -n 4 "$log"; } | cut -d ' ' -f 4- | cut -c 1-400 | uniq`

var unknownFlag = regexp.MustCompile(`(?:unknown flag: --|flag provided but not defined: -)([\w-]+)`)

func (n *node) awaitPods(ctx context.Context, h runner.Reader, wanted []outdatedPod) error {
	logs := map[controlplane.Component]string{}
	err := runner.Until(ctx, n.args.Timeout, "the control plane's new pods", func(ctx context.Context) error {
		err := n.controlPlaneReady(ctx, h, wanted)
		if err == nil {
			return nil
		}
		for _, pod := range wanted {
			c := pod.Component
			if result, err := h.Read(ctx, runner.Command{Script: logScript, Args: []string{string(c) + "-" + n.self.Name}}); err == nil {
				logs[c] = strings.TrimSpace(result.Stdout)
			}
			// The log may be an earlier pod's, so only a flag that is still wanted ends the wait.
			if named := unknownFlag.FindStringSubmatch(logs[c]); named != nil && n.args.Given(c).Has(named[1]) {
				return runner.Permanent(fmt.Errorf("%s does not know the flag %s of %s", c, named[1], c.Variable()))
			}
		}
		return err
	})
	for _, pod := range staticPods {
		if log := logs[pod.Component]; err != nil && log != "" && !errors.Is(err, runner.ErrUnreachable) {
			err = fmt.Errorf("%w\nthe log of %s ends:\n  %s", err, pod.Component, strings.ReplaceAll(log, "\n", "\n  "))
		}
	}
	return err
}

// publishOptions waits for the API. On a server, it puts them in the cluster's own configuration, from which kubeadm makes the
// manifests of a server that joins or upgrades.
func (n *node) publishOptions(ctx context.Context, h runner.Reader) (*kubeapi.Client, error) {
	api, err := n.awaitAPI(ctx, h)
	if err != nil || !n.isServer() {
		return api, err
	}
	const key = "ClusterConfiguration"
	configMaps := api.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	return api, kubeapi.Explain(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		stored, err := configMaps.Get(ctx, "kubeadm-config", metav1.GetOptions{})
		if err != nil {
			return err
		}
		text, err := withPublishedOptions(stored.Data[key], n.clusterDocument())
		if err != nil || text == stored.Data[key] {
			return err
		}
		stored.Data[key] = text
		_, err = configMaps.Update(ctx, stored, metav1.UpdateOptions{FieldManager: kubeapi.FieldManager})
		return err
	}), "update the ConfigMap kubeadm-config")
}

// withPublishedOptions touches only the components whose options differ.
func withPublishedOptions(text string, wanted object) (string, error) {
	var stored object
	if err := yaml.Unmarshal([]byte(text), &stored); err != nil {
		return "", err
	}
	changed := false
	for _, pod := range staticPods {
		section := dig(wanted, pod.section...)
		if stampOf(dig(stored, pod.section...)) == stampOf(section) {
			continue
		}
		for _, list := range []string{"extraArgs", "extraVolumes", "extraEnvs"} {
			at := append(slices.Clone(pod.section), list)
			stored, changed = merge(merge(stored, nest(nil, at...)), nest(section[list], at...)), true
		}
	}
	if !changed {
		return text, nil
	}
	return render(stored)
}
