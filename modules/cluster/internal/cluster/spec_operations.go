package cluster

import "time"

type rolloutSpec struct {
	Serial          any           `var:"serial" default:"1" doc:"How many agents take a turn at once: a number, a percentage, or a list such as [1, 5, \"25%\"]. It is read from the first agent."`
	Strategy        string        `var:"upgrade_strategy" default:"direct" choices:"direct,controller" doc:"Upgrade over SSH, or through system-upgrade-controller."`
	Snapshot        bool          `var:"upgrade_snapshot" default:"true" doc:"Take an etcd snapshot on the first healthy server before an upgrade."`
	SnapshotMaxAge  time.Duration `var:"upgrade_snapshot_max_age" default:"1h" doc:"If a pre-upgrade snapshot newer than this exists, runner keeps it and takes no other."`
	VeleroBackup    any           `var:"upgrade_velero_backup" doc:"Require a Velero backup before an upgrade: true, or the arguments of velero_backup."`
	RecoveryTimeout time.Duration `var:"server_recovery_timeout" default:"10m" doc:"How long the quorum guard waits for a disrupted server to be healthy again."`
	RebootTimeout   time.Duration `var:"reboot_timeout" default:"10m" doc:"How long a host gets to come back from a reboot."`
	RebootIfExists  string        `var:"reboot_if_exists" doc:"reboot.yaml takes only hosts that have this file, such as /run/reboot-required."`
	DrainWhen       string        `var:"drain_when" default:"needed" choices:"needed,always,never" doc:"always also drains for a change of configuration, and never neither drains nor cordons."`
	DrainTimeout    time.Duration `var:"drain_timeout" default:"10m" positive:"true" doc:"How long a node's pods get to leave."`
	GateTimeout     time.Duration `var:"rollout_gate_timeout" default:"10m" doc:"How long a node's workloads get to be as available as before its turn. 0 turns that gate off."`
	Soak            time.Duration `var:"rollout_soak" doc:"Wait this long after each batch, and then check the gate again."`
	Approve         string        `var:"rollout_approve" default:"never" choices:"never,first,each" doc:"Ask whether to go on after the first batch, or after each. Without a terminal the run stops there, and exits with 3."`
	Window          string        `var:"rollout_window" doc:"When the last turn must have ended: a duration such as 2h, or a time of day on the operator's machine such as 05:30."`
	By              string        `var:"rollout_by" doc:"A node label, such as topology.kubernetes.io/zone. A batch never mixes its values."`
	SkipDown        bool          `var:"rollout_skip_down" doc:"Go on without agents that are unreachable or NotReady. The run then exits with 3."`
	Restart         bool          `var:"rollout_restart" doc:"Begin a new rollout, although the last one of this playbook is unfinished. Give it with -e."`
	RollbackVersion string        `var:"rollback_version" doc:"The release that rollback.yaml goes back to. Default: the one that the node had before its last upgrade."`
	PatchExclude    []string      `var:"patch_exclude" doc:"Names of packages that patch.yaml leaves alone, besides Kubernetes and its runtime. They may hold * and ?."`
}

// EvictionSpec is how a drain treats pods.
type EvictionSpec struct {
	GracePeriod        int    `yaml:"grace_period" var:"drain_grace_period" default:"-1" doc:"The seconds that each pod gets to end. Below zero: the pod's own setting."`
	Force              bool   `yaml:"force" var:"drain_force" doc:"Also evict pods that no controller would replace. Otherwise they stop the run before it changes anything."`
	DeleteEmptyDirData bool   `yaml:"delete_emptydir_data" var:"drain_delete_emptydir_data" doc:"Also evict pods with emptyDir volumes, whose data is lost. Even metrics-server has one. Default: true in the shipped playbooks, and false in a task of your own."`
	PodSelector        string `yaml:"pod_selector" var:"drain_pod_selector" doc:"A label selector. Only the pods that it matches are evicted."`
}

// ControllerSpec is how system-upgrade-controller is used.
type ControllerSpec struct {
	Namespace      string        `yaml:"namespace" var:"upgrade_controller_namespace" default:"system-upgrade" doc:"The controller's namespace."`
	ServiceAccount string        `yaml:"service_account" var:"upgrade_controller_service_account" default:"system-upgrade" doc:"The account that its Jobs run as."`
	Image          string        `yaml:"image" var:"upgrade_controller_image" doc:"The upgrade image, without a tag. Default: the one that the distribution's makers publish."`
	Wait           time.Duration `yaml:"wait" var:"upgrade_controller_wait" default:"2h" doc:"How long to follow the upgrade. With 0 the run ends once the Plans are written; a later run removes them."`
}

type lifecycleSpec struct {
	BackupDir        string        `var:"backup_dir" default:"backups" doc:"The folder for archives on the operator's machine. None is ever overwritten or deleted."`
	BackupRecipients []string      `var:"backup_recipients" doc:"Public keys of age, such as age1..., to encrypt the archive for. Its name then ends in .age."`
	SnapshotSchedule bool          `var:"snapshot_schedule" default:"true" doc:"Have each server save etcd snapshots on a timer. false removes the timer."`
	SnapshotEvery    time.Duration `var:"snapshot_every" default:"12h" doc:"How often the timer saves one: whole hours that divide a day."`
	SnapshotKeepFor  time.Duration `var:"snapshot_keep_for" default:"72h" positive:"true" doc:"How long the timer keeps its snapshots. The newest always stays."`
	Archive          string        `var:"archive" doc:"The archive to restore, on the operator's machine. Give it with -e."`
	RestoreIdentity  string        `var:"restore_identity" doc:"A file with the age key of an encrypted archive."`
	RestoreFrom      string        `var:"restore_from" doc:"The name of the archive's cluster, to move or copy that cluster to these hosts."`
	RenewWithinDays  *int          `var:"renew_within_days" doc:"Renew a node's certificates only if one expires within so many days. Default: always."`
	Node             string        `var:"node" doc:"The node to remove: a host of the groups servers or agents, or the name of a Node. Give it with -e."`
	Confirm          string        `var:"confirm" doc:"The cluster's name, in place of the question that a playbook asks before it destroys data. Give it with -e."`
	UninstallTimeout time.Duration `var:"uninstall_timeout" default:"10m" doc:"How long to wait for the uninstall on a host."`
}
