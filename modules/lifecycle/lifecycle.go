// Package lifecycle holds what follows the install: backup, restore, certificates and removal.
package lifecycle

import "example.com/runner/runner"

// Modules lists this family.
func Modules() []runner.Module {
	return []runner.Module{
		runner.NewModule("certificate_info", "Read when a node's certificates expire, and warn of those that do soon.", planCertificateInfo),
		runner.NewModule("node_uninstall", "Remove Kubernetes, its data and what its network left in the kernel.", planUninstall),
		runner.NewModule("velero_backup", "Have Velero make a Backup, and succeed only if it is Completed.", planVeleroBackup),
		runner.NewModule("velero_restore", "Have Velero restore a Backup, in place or into a scratch namespace.", planVeleroRestore),
	}
}
