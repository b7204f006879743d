// Package lifecycle holds what follows the install: backup, restore, certificates and removal.
package lifecycle

import "example.com/runner/runner"

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{
		runner.NewModule("certificate_info", "Read when a node's certificates expire, and warn of those that do soon.", planCertificateInfo).Returning(certificateInfoValues{}),
		runner.NewModule("certificate_renew", "Renew a node's certificates, and restart what uses them. The CAs stay.", planRenew).Returning(certificateInfoValues{}),
		runner.NewModule("cluster_backup", "Fetch an etcd snapshot, with the token or keys that it needs, as one verified archive.", planBackup).Returning(backupValues{}),
		runner.NewModule("cluster_restore", "Take one step of restore.yaml, which brings a cluster back from an archive of cluster_backup.", planRestore).Returning(restoreValues{}),
		runner.NewModule("node_remove", "Take a node out of its cluster: its etcd member, its Node and its password. The host may be dead.", planRemove).Returning(removeValues{}),
		runner.NewModule("node_uninstall", "Remove Kubernetes, its data and what its network left in the kernel.", planUninstall).Returning(uninstallValues{}),
	}
}
