package ansiblecfg

import (
	"regexp"
	"strings"
)

// setting is one thing that can be configured.
type setting struct {
	keys      string // each "section.key", or a key of [defaults]
	variables string // without "ANSIBLE_"
	read      reader
}

type key struct{ section, name string }

func (s setting) places() (keys []key) {
	for name := range strings.FieldsSeq(s.keys) {
		if section, name, found := strings.Cut(name, "."); found {
			keys = append(keys, key{section, name})
		} else {
			keys = append(keys, key{"defaults", section})
		}
	}
	return keys
}

func (c *Config) settings() []setting {
	return []setting{
		{"inventory", "INVENTORY", paths(&c.Inventory, ",")},
		{"inventory_ignore_extensions inventory.ignore_extensions", "INVENTORY_IGNORE", list(&c.IgnoreExtensions)},
		{"inventory_ignore_patterns inventory.ignore_patterns", "INVENTORY_IGNORE_REGEX", list(&c.IgnorePatterns)},
		{"roles_path", "ROLES_PATH", paths(&c.RolesPath, ":")},
		{"collections_path", "COLLECTIONS_PATH", paths(&c.CollectionsPath, ":")},
		{"library", "LIBRARY", paths(&c.Library, ":")},
		{"module_utils", "MODULE_UTILS", paths(&c.ModuleUtils, ":")},
		{"filter_plugins", "FILTER_PLUGINS", paths(&c.FilterPlugins, ":")},
		{"test_plugins", "TEST_PLUGINS", paths(&c.TestPlugins, ":")},
		{"lookup_plugins", "LOOKUP_PLUGINS", paths(&c.LookupPlugins, ":")},
		{"interpreter_python", "PYTHON_INTERPRETER", text(&c.Python)},

		{"forks", "FORKS", number(&c.Forks, 1)},
		{"verbosity", "VERBOSITY", number(&c.Verbosity, 0)},
		{"task_timeout", "TASK_TIMEOUT", number(&c.TaskTimeout, 0)},
		{"poll_interval", "POLL_INTERVAL", pollInterval(c)},
		{"tags.run", "RUN_TAGS", list(&c.Tags)},
		{"tags.skip", "SKIP_TAGS", list(&c.SkipTags)},
		{"strategy", "STRATEGY", oneOf(&c.Strategy, "linear", "free", "host_pinned")},
		{"gathering", "GATHERING", oneOf(&c.Gathering, "implicit", "explicit", "smart")},
		{"ansible_managed", "", text(&c.Managed)},
		{"diff.always", "DIFF_ALWAYS", flag(&c.Diff)},
		{"force_handlers", "FORCE_HANDLERS", flag(&c.ForceHandlers)},
		{"any_errors_fatal", "ANY_ERRORS_FATAL", flag(&c.AnyErrorsFatal)},
		{"no_log", "NO_LOG", flag(&c.NoLog)},
		{"private_role_vars", "PRIVATE_ROLE_VARS", flag(&c.PrivateRoleVars)},
		{"show_custom_stats", "SHOW_CUSTOM_STATS", flag(&c.ShowCustomStats)},

		{"transport", "TRANSPORT", oneOf(&c.Connection, "ssh", "local", "smart", "paramiko", "paramiko_ssh")},
		{"remote_user", "REMOTE_USER", text(&c.User)},
		{"remote_port", "REMOTE_PORT", number(&c.Port, 1)},
		{"private_key_file", "PRIVATE_KEY_FILE", path(&c.PrivateKey)},
		{"connection_password_file", "CONNECTION_PASSWORD_FILE", path(&c.PasswordFile)},
		{"ask_pass", "ASK_PASS", flag(&c.AskPass)},
		{"timeout ssh_connection.timeout", "TIMEOUT SSH_TIMEOUT", number(&c.Timeout, 1)},
		{"host_key_checking ssh_connection.host_key_checking", "HOST_KEY_CHECKING SSH_HOST_KEY_CHECKING", inverse(&c.AcceptNewHostKeys)},
		{"ssh_connection.ssh_args", "SSH_ARGS", text(&c.SSHArgs)},
		{"ssh_connection.ssh_common_args", "SSH_COMMON_ARGS", text(&c.SSHCommonArgs)},
		{"ssh_connection.ssh_extra_args", "SSH_EXTRA_ARGS", text(&c.SSHExtraArgs)},

		{"privilege_escalation.become", "BECOME", flag(&c.Become)},
		{"privilege_escalation.become_user sudo_become_plugin.user", "BECOME_USER SUDO_USER", text(&c.BecomeUser)},
		{"privilege_escalation.become_ask_pass", "BECOME_ASK_PASS", flag(&c.AskBecomePass)},
		{"become_password_file", "BECOME_PASSWORD_FILE", path(&c.BecomePasswordFile)},

		{"vault_password_file", "VAULT_PASSWORD_FILE", path(&c.VaultPasswordFile)},
		{"vault_identity_list", "VAULT_IDENTITY_LIST", vaultIDs(c)},
		{"vault_identity", "VAULT_IDENTITY", text(&c.VaultID)},
		{"vault_encrypt_identity", "VAULT_ENCRYPT_IDENTITY", text(&c.VaultEncryptID)},
		{"vault_encrypt_salt", "VAULT_ENCRYPT_SALT", text(&c.VaultSalt)},
		{"vault_id_match", "VAULT_ID_MATCH", flag(&c.MatchVaultIDs)},
		{"ask_vault_pass", "ASK_VAULT_PASS", flag(&c.AskVaultPass)},
		{"editor", "EDITOR", text(&c.Editor)},

		// Refused, because a run would give other values or act as another user.
		{"hash_behaviour", "HASH_BEHAVIOUR", oneOf(nil, "replace")},
		{"playbook_vars_root", "PLAYBOOK_VARS_ROOT", oneOf(nil, "top")},
		{"precedence", "PRECEDENCE", only("all_inventory,groups_inventory,all_plugins_inventory,all_plugins_play,groups_plugins_inventory,groups_plugins_play")},
		{"vars_plugins_enabled", "VARS_ENABLED", only("host_group_vars")},
		{"yaml_valid_extensions", "YAML_FILENAME_EXT", only(".yml,.yaml,.json")},
		{"force_valid_group_names", "TRANSFORM_INVALID_GROUP_CHARS", oneOf(nil, "never", "ignore")},
		{"null_representation", "NULL_REPRESENTATION", only("")},
		{"executable", "EXECUTABLE", shell},
		{"su", "SU", only("false")},
		{"privilege_escalation.become_method", "BECOME_METHOD", oneOf(nil, "sudo")},
		{"privilege_escalation.become_exe sudo_become_plugin.executable", "BECOME_EXE SUDO_EXE", oneOf(nil, "sudo")},
		{"privilege_escalation.become_flags sudo_become_plugin.flags", "BECOME_FLAGS SUDO_FLAGS", only("-H -S -n")},
		{"ssh_connection.ssh_executable", "SSH_EXECUTABLE", oneOf(nil, "ssh", "/usr/bin/ssh")},
		{"inventory.host_pattern_mismatch", "HOST_PATTERN_MISMATCH", oneOf(nil, "warning", "ignore")},

		{"log_path", "LOG_PATH", warnUnless("", "no log is written, so keep the output of --output json")},
		{"fact_caching", "CACHE_PLUGIN", warnUnless("memory", "facts last for one run")},
		{"retry_files_enabled", "RETRY_FILES_ENABLED", warnUnless("false", "no retry file is written")},
		{"inject_facts_as_vars", "INJECT_FACT_VARS", warnUnless("true", "facts are also variables, such as ansible_hostname")},
		{"allow_broken_conditionals", "ALLOW_BROKEN_CONDITIONALS", warnUnless("false", "a condition that is not true or false is an error")},
		{"error_on_missing_handler", "ERROR_ON_MISSING_HANDLER", warnUnless("true", "notifying an unknown handler is an error")},
		{"invalid_task_attribute_failed", "INVALID_TASK_ATTRIBUTE_FAILED", warnUnless("true", "an unknown keyword is an error")},
		{"duplicate_dict_key", "DUPLICATE_YAML_DICT_KEY", warnUnless("warn", "a repeated key is a warning")},
		{"enable_task_debugger", "ENABLE_TASK_DEBUGGER", warnUnless("false", "there is no debugger")},
		{"facts_modules", "FACTS_MODULES", warnUnless("smart", "facts come from setup alone")},
		{"privilege_escalation.become_allow_same_user", "BECOME_ALLOW_SAME_USER", warnUnless("false", "sudo is skipped for the login user")},
		{"ssh_connection.pkcs11_provider", "PKCS11_PROVIDER", warnUnless("", "add the token to ssh-agent")},
	}
}

// pollInterval keeps the one thing that the interval decides here: whether a task is waited for.
func pollInterval(c *Config) reader {
	return func(g given) error {
		var seconds int
		err := number(&seconds, 0)(g)
		c.NoPolling = seconds == 0
		return err
	}
}

func vaultIDs(c *Config) reader {
	return func(g given) error {
		for _, item := range g.items(",") {
			at := strings.IndexByte(item, '@') + 1
			c.VaultIDs = append(c.VaultIDs, item[:at]+expand(item[at:]))
		}
		return nil
	}
}

func shell(g given) error {
	if g.text == "/bin/sh" {
		return nil
	}
	return only("")(g)
}

// removed are the keys that only older releases of Ansible read, with what to do instead.
var removed = map[string]string{
	"gather_timeout": "give the play the keyword gather_timeout",
	"gather_subset":  "give the play the keyword gather_subset",
	"fact_path":      "give the play the keyword fact_path",
}

// harmless keys tune Ansible's output, its Python or its ssh, or are about things that are refused
// by name when a playbook uses them.
const harmless = `home action_warnings deprecation_warnings devel_warning system_warnings command_warnings
	localhost_warning nocows nocolor force_color cowpath cow_selection cowsay_enabled_stencils debug
	stdout_callback bin_ansible_callbacks callbacks_enabled result_format show_per_host_start
	show_task_path_on_failure check_mode_markers verbose_to_stderr max_diff_size diff.context pager docsite_root_url
	log_filter log_verbosity no_target_syslog syslog_facility target_log_info retry_files_save_path
	local_tmp remote_tmp system_tmpdirs async_dir keep_remote_files allow_world_readable_tmpfiles
	common_remote_group admin_users internal_poll_interval python_module_rlimit_nofile old_plugin_cache_clear
	plugin_filters_cfg run_vars_plugins playbook_dir network_group_modules use_persistent_connections
	validate_action_group_metadata win_async_startup_timeout task_debugger_ignore_errors
	collections_on_ansible_version_mismatch collections_scan_sys_path
	jinja2_native jinja2_extensions error_on_undefined_vars allow_unsafe_lookups allow_embedded_templates
	pipelining connection.pipelining connection.retries privilege_escalation.agnostic_become_prompt
	ssh_connection.pipelining ssh_connection.retries ssh_connection.usetty ssh_connection.verbosity
	ssh_connection.control_path ssh_connection.control_path_dir ssh_connection.transfer_method
	ssh_connection.password_mechanism ssh_connection.sshpass_prompt
	inventory.enable_plugins inventory.export inventory.unparsed_is_failed inventory.any_unparsed_is_failed
	inventory.inventory_unparsed_warning`

var harmlessFamily = regexp.MustCompile(`^(defaults\.(callback_|display_|module_|fact_caching_|\w+_plugins$)|ssh_connection\.(scp|sftp)_|` +
	`connection\.ssh_agent|inventory\.cache|(colors|selinux|jinja2|galaxy.*|callback_.*|(persistent|paramiko|netconf)_connection)\.)`)
