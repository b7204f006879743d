// Package objects holds the modules for any Kubernetes object or Helm chart.
package objects

import (
	"example.com/runner/modules/cluster/internal/kubeapi"
	"example.com/runner/runner"
)

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{
		runner.NewModule("k8s", "Apply or delete Kubernetes objects.", planObjects).Returning("result"),
		runner.NewModule("kubernetes.core.k8s", "As k8s, but with Ansible's default of merging a definition into the object.", planObjectsAsAnsible).Returning("result"),
		runner.NewModule("k8s_info", "Read Kubernetes objects into resources.", kubeapi.Connected(planInfo)).Returning(infoValues{}).WithAliases("kubernetes.core.k8s_info"),
		runner.NewModule("k8s_wait", "Wait until Kubernetes objects are ready, have a condition, exist or are gone.", kubeapi.Connected(planWait)).Returning("names"),
		runner.NewModule("helm", "Install, upgrade or remove a Helm release.", planRelease).Returning("status").WithAliases("kubernetes.core.helm"),
		runner.NewModule("helm_repository", "Give a chart repository a name, in the helm command's list on the host.", planRepository).
			WithAliases("kubernetes.core.helm_repository"),
		runner.NewModule("helm_info", "Read a Helm release into status, if there is one.", kubeapi.Connected(planReleaseInfo)).Returning("status").WithAliases("kubernetes.core.helm_info"),
		runner.NewModule("helm_template", "Render a Helm chart into stdout or a folder, without a cluster.", planTemplate).Returning("stdout, stdout_lines, stderr, rc").
			WithAliases("kubernetes.core.helm_template"),
		runner.NewModule("k8s_scale", "Set the replicas of workloads, or the parallelism of Jobs. Returns result, or results for several.", kubeapi.Connected(planScale)).Returning("result, results").
			WithAliases("kubernetes.core.k8s_scale"),
	}
}
