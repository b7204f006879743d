package addons_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/runner/runner"
)

// rights asks the API server about "namespace:account". Each line is "VERBS RESOURCE[.GROUP][/SUBRESOURCE] [NAMESPACE [NAME]]",
// with "-" for all namespaces.
func (f fixture) rights(account string, allowed bool, lines string) {
	f.t.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		fields := append(strings.Fields(line), "", "")
		resource, subresource, _ := strings.Cut(fields[1], "/")
		resource, group, _ := strings.Cut(resource, ".")
		for verb := range strings.SplitSeq(fields[0], ",") {
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User: "system:serviceaccount:" + account, Groups: []string{"system:serviceaccounts", "system:authenticated"},
				ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Group: group, Resource: resource, Subresource: subresource,
					Namespace: strings.TrimPrefix(fields[2], "-"), Name: fields[3]}}}
			// The server takes in new rules with a short delay.
			must(f.t, runner.Until(f.t.Context(), 30*time.Second, "the review", func(ctx context.Context) error {
				answer, err := f.server.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
				if err == nil && answer.Status.Allowed != allowed {
					return fmt.Errorf("%s in %q: allowed is %v: %s", verb, strings.TrimSpace(line), !allowed, answer.Status.Reason)
				}
				return err
			}))
		}
	}
}

func adminBinding(name string, subjects ...string) string {
	return "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: " + name + "}, " +
		"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}, subjects: [" + strings.Join(subjects, ", ") + "]}"
}

func TestSystemUpgradeController(t *testing.T) {
	f := setUp(t)
	const account, name = "system-upgrade:system-upgrade", "system-upgrade-controller"
	// An earlier install from upstream's manifest, with the binding of older releases, and Rancher's beside it.
	f.create(f.buildUpgradeController(), adminBinding("earlier", "{kind: ServiceAccount, name: system-upgrade, namespace: system-upgrade}"),
		adminBinding("ranchers", "{kind: ServiceAccount, name: system-upgrade-controller, namespace: cattle-system}"))
	f.pinAll(name)
	f.Run(f.addons(name, "prune: true", "timeout: 1")).WantFailed("gave up")
	f.want(true, "ClusterRoleBinding earlier")

	f.server.SimulateRollouts(t, 2)
	without(t, f.Run(f.addons(name)).WantUnchanged("an earlier install left the broader rights of", "ClusterRoleBinding earlier", "ClusterRoleBinding ranchers grants broad rights"),
		"has no digest")
	f.rights(account, true, "delete namespaces")
	f.Converge(f.addons(name, "prune: true"))
	f.want(false, "ClusterRoleBinding earlier", "ClusterRoleBinding system-upgrade", "ClusterRole "+name, "ClusterRole "+name+"-drainer",
		"RoleBinding system-upgrade/system-upgrade", "Role system-upgrade/"+name)
	f.want(true, "ClusterRoleBinding ranchers", "ClusterRole cluster-admin")
	f.holds("Deployment system-upgrade/"+name, name+":v0.20.1@sha256:", "kubectl:v1.30.3@sha256:")
	f.rights(account, true, `
		list,create customresourcedefinitions.apiextensions.k8s.io
		get,update customresourcedefinitions.apiextensions.k8s.io - plans.upgrade.cattle.io
		get namespaces - kube-system
		get,list,watch,update,patch nodes
		list jobs.batch
		get,list pods
		create pods/eviction any
		get daemonsets.apps any
		get,list,watch plans.upgrade.cattle.io system-upgrade
		update plans.upgrade.cattle.io/status system-upgrade
		get,watch,create,patch,delete jobs.batch system-upgrade
		list,watch secrets system-upgrade
		create leases.coordination.k8s.io system-upgrade
		get,update leases.coordination.k8s.io system-upgrade system-upgrade-controller
		create,patch events system-upgrade
		create,patch events default`)
	const denied = `
		get,list secrets kube-system
		create jobs.batch kube-system
		create,delete pods any
		create pods/exec any
		delete nodes
		list,delete namespaces
		update,delete customresourcedefinitions.apiextensions.k8s.io - other.example.com
		create,update plans.upgrade.cattle.io system-upgrade
		update leases.coordination.k8s.io kube-system kube-scheduler
		create clusterrolebindings.rbac.authorization.k8s.io`
	f.rights(account, false, denied)

	f.Converge(f.addons(name+", "+name+"-admin", "prune: true")).WantOK("grants cluster-admin")
	f.rights(account, true, denied)
	f.Run(f.addons(name+", {name: "+name+"-admin, state: absent}", "prune: true")).WantChanged()
	f.rights(account, false, denied)
	f.Run(f.addons("{name: " + name + ", values: {deletePods: true}}")).WantChanged()
	f.rights(account, true, "delete pods any")
}

func TestRedisOperator(t *testing.T) {
	f := setUp(t)
	f.server.SimulateRollouts(t, 2)
	const account, name = "redis-operator:redis-operator", "redis-operator"
	f.packUpstream(name, "0.26.1")
	f.pinAll(name)
	f.Run(f.task("helm", "name: redis-operator, namespace: redis-operator, create_namespace: true, chart_ref: artifacts/redis-operator/0.26.1/redis-operator-0.26.1.tgz")).WantChanged()
	f.holds("ClusterRole "+name, "aggregate-to-admin")

	without(t, f.Run(f.addons("{name: redis-operator, adopt: true}")).WantChanged("broader rights of ClusterRoleBinding redis-operator, ClusterRole redis-operator"),
		"has no digest", "has no value", "aggregate-to-* label")
	f.rights(account, true, "delete namespaces")
	f.Converge(f.addons(name, "prune: true"))
	f.want(false, "ClusterRole "+name, "ClusterRoleBinding "+name)
	f.want(true, "ServiceAccount redis-operator/"+name)
	f.holds("Deployment redis-operator/"+name, `"name":"INIT_CONTAINER_IMAGE","value":"quay.io/opstree/redis-operator:v0.26.0@sha256:`)
	f.rights(account, true, `
		list,watch,update redis.redis.redis.opstreelabs.in
		list,watch,update redisclusters.redis.redis.opstreelabs.in
		list,watch,update redisreplications.redis.redis.opstreelabs.in
		list,watch,update redissentinels.redis.redis.opstreelabs.in
		update redisclusters.redis.redis.opstreelabs.in/status
		update redisreplications.redis.redis.opstreelabs.in/status
		update redisreplications.redis.redis.opstreelabs.in/finalizers
		get secrets any
		get,list,patch pods any
		get,list,watch,create,update services
		get,list,watch,create,update,delete statefulsets.apps
		list,update,delete persistentvolumeclaims any
		get,create,update,delete poddisruptionbudgets.policy any
		create,patch events any
		create leases.coordination.k8s.io redis-operator
		get,update leases.coordination.k8s.io redis-operator 6cab913b.redis.opstreelabs.in`)
	const denied = `
		create pods/exec any
		get,delete namespaces
		list,create,delete secrets any
		create,delete pods any
		get,update configmaps any
		delete services any
		create,delete redisclusters.redis.redis.opstreelabs.in any
		list customresourcedefinitions.apiextensions.k8s.io
		update leases.coordination.k8s.io kube-system kube-scheduler`
	f.rights(account, false, denied)

	f.Run(f.addons("{name: redis-operator, values: {podsExec: true}}")).WantChanged()
	f.rights(account, true, "create pods/exec any")
	f.Run(f.addons("{name: redis-operator, values: {podsExec: 'false'}}")).WantChanged()
	f.rights(account, false, "create pods/exec any")
	without(t, f.Run(f.addons(name+", redis-operator-broad", "prune: true")).WantChanged(), "aggregate-to")
	f.rights(account, true, denied)
}

func TestHeartbeatAddon(t *testing.T) {
	f := setUp(t)
	first := f.Converge(f.addons("{name: heartbeat, values: {image: 'registry.example.com/runner:1', url: 'https://127.0.0.1/beat', token: hunter2-hunter2}}"))
	without(t, first, "hunter2", "warning")
	f.holds("CronJob runner-heartbeat/heartbeat", `"args":["heartbeat"]`, `"image":"registry.example.com/runner:1"`, `"limits":{"cpu":"500m","memory":"256Mi"}`)
	f.rights("runner-heartbeat:heartbeat", true, "list nodes\nget namespaces - kube-system")
	f.rights("runner-heartbeat:heartbeat", false, "get,update nodes\nlist namespaces\nget secrets runner-heartbeat\nlist pods")

	// The namespace admits only restricted pods.
	job, err := f.server.BatchV1().CronJobs("runner-heartbeat").Get(t.Context(), "heartbeat", metav1.GetOptions{})
	must(t, err)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "beat"}, Spec: job.Spec.JobTemplate.Spec.Template.Spec}
	_, err = f.server.CoreV1().Pods(job.Namespace).Create(t.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	must(t, err)
}
