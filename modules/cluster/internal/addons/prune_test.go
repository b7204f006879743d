package addons_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"

func TestPruning(t *testing.T) {
	f := setUp(t)
	binding := "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: old-broad}, " +
		"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: nobody}]}"
	f.define("app", "", configMap("stays"), configMap("moves"), configMap("theirs"), binding, claim, crd("Widget"),
		"{apiVersion: v1, kind: Namespace, metadata: {name: spare}}", "{apiVersion: v1, kind: Namespace, metadata: {name: shared}}")
	f.define("other", "", configMap("other"))
	f.Converge(f.addons("app, other", "wait: false")).WantOK("ClusterRoleBinding old-broad grants cluster-admin")
	data := []string{"PersistentVolumeClaim data", "CustomResourceDefinition widgets.example.com", "Namespace spare"}

	f.define("app", "", configMap("stays"))
	f.Run(f.addons("app, other")).WantUnchanged("it no longer has ConfigMap pruning/moves, ConfigMap pruning/theirs, ClusterRoleBinding old-broad; prune: true")
	f.want(true, "ClusterRoleBinding old-broad")

	must(t, f.server.CoreV1().ConfigMaps(f.namespace()).Delete(t.Context(), "theirs", metav1.DeleteOptions{}))
	f.create(configMap("theirs"))
	f.define("other", "", configMap("other"), configMap("moves"))
	f.Converge(f.addons("app, other", "prune: true")).WantOK("app: delete ClusterRoleBinding old-broad", "only with prune_data")
	f.want(false, "ClusterRoleBinding old-broad")
	f.want(true, append(data, "ConfigMap stays", "ConfigMap moves", "ConfigMap theirs")...)

	f.Run(f.addons("other", "prune: true")).WantUnchanged("addon app: it is installed but no longer listed")
	f.Converge(f.addons("other, {name: app, state: absent}"))
	f.want(false, "ConfigMap stays")
	f.want(true, data...)
	f.define("tenant", "", "{apiVersion: v1, kind: ConfigMap, metadata: {name: tenant, namespace: shared}}")
	f.Run(f.addons("other", "only: [tenant]")).WantChanged()
	f.Converge(f.addons("other, {name: app, state: absent, prune_data: true}"))
	f.want(false, append(data, "ConfigMap kube-system/runner-addon-app")...)
	f.want(true, "ConfigMap moves", "Namespace pruning", "Namespace shared")
}

func TestNothingIsPrunedUntilTheAddonIsReady(t *testing.T) {
	f := setUp(t)
	f.define("app", "", configMap("first"))
	f.Run(f.addons("app")).WantChanged()
	f.define("app", "", configMap("second"), deployment("never", "a/b:1"))
	f.Run(f.addons("app", "prune: true", "wait: false", "timeout: 1")).WantFailed("gave up")
	f.want(true, "ConfigMap first")

	// The failed run's objects are on record too.
	f.define("app", "", configMap("third"))
	f.Run(f.addons("app", "prune: true")).WantChanged()
	f.want(false, "ConfigMap first", "ConfigMap second", "Deployment never")

	f.create(`{apiVersion: v1, kind: ConfigMap, metadata: {name: runner-addon-app, namespace: kube-system}, data: {record.json: '{"format": 2}'}}`)
	f.Run(f.addons("app")).WantFailed("no record of format 1")
}
