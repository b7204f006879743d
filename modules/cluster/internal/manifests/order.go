package manifests

import (
	"slices"
	"strings"
)

// Each stage holds what the later ones may need in order to be admitted or to start. Custom
// resources have the empty name. Whatever intercepts requests comes last, when its server exists.
var stages = [][]string{
	{"CustomResourceDefinition", "Namespace"},
	{"PriorityClass", "RuntimeClass", "StorageClass", "IngressClass", "ResourceQuota", "LimitRange", "NetworkPolicy"},
	{"ServiceAccount", "Secret", "ConfigMap", "ClusterRole", "Role", "PersistentVolume"},
	{"ClusterRoleBinding", "RoleBinding", "PersistentVolumeClaim", "Service"},
	{"Deployment", "DaemonSet", "StatefulSet", "ReplicaSet", "Job", "CronJob", "Pod"},
	{""},
	{"APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "ValidatingAdmissionPolicyBinding"},
}

func stageOf(r Ref) int {
	has := func(kind string) func([]string) bool {
		return func(stage []string) bool { return slices.Contains(stage, kind) }
	}
	if stage := slices.IndexFunc(stages, has(r.Kind)); stage >= 0 && isBuiltIn(r.Group) {
		return stage
	}
	return slices.IndexFunc(stages, has(""))
}

// Order sorts objects for applying. Those of one stage keep their order.
func Order(objects []*Object) []*Object { return slices.Concat(byStage(objects)...) }

func byStage(objects []*Object) [][]*Object {
	split := make([][]*Object, len(stages))
	for _, o := range objects {
		stage := stageOf(RefOf(o))
		split[stage] = append(split[stage], o)
	}
	return split
}

func isBuiltIn(group string) bool {
	return !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io")
}
