package schema

func tasks(description string) *Schema { return listOf(ref("task")).described(description) }

func name() *Schema { return text().described("What the output calls it.") }

func inheritedKeywords() properties {
	return properties{
		"any_errors_fatal":   flag().described("Stop the run on all hosts if one fails."),
		"become":             flag().described("Run as another user, through sudo."),
		"become_method":      text().described("How to become that user."),
		"become_user":        text().described("The user to become; root by default."),
		"check_mode":         flag().described("Only check, or never only check, whatever --check says."),
		"collections":        oneOrMany().described("Collections in which to look for roles."),
		"connection":         text().described("ssh or local."),
		"diff":               flag().described("Show or hide diffs, whatever --diff says."),
		"environment":        ofType("object", "array", "string").described("Environment variables for commands."),
		"ignore_errors":      flag().described("Go on after a failure."),
		"ignore_unreachable": flag().described("Go on if the host cannot be reached."),
		"module_defaults":    ofType("object", "array").described("Arguments for every task of a module."),
		"no_log":             flag().described("Keep arguments and results out of all output."),
		"port":               number().described("The SSH port."),
		"remote_user":        text().described("The SSH user."),
		"run_once":           flag().described("Run on the first host only, and give all hosts its result."),
		"tags":               oneOrMany().described("Names for --tags and --skip-tags."),
		"throttle":           number().described("How many hosts may run it at a time."),
		"timeout":            number().described("Seconds, or a time such as 5m, after which a task fails."),
		"vars":               ofType("object").described("Variables."),
	}
}

func belowPlayKeywords() properties {
	return properties{
		"check_only":     flag().described("Only look for what the task would refuse: change nothing, and report no change."),
		"delegate_facts": flag().described("Give the facts to the delegate."),
		"delegate_to":    text().described("The host to run it on instead."),
		"disruptive":     flag().described("It may interrupt the host, so the quorum guard is asked."),
		"notify":         oneOrMany().described("Handlers to run if it changes something."),
		"when":           oneOrMany().described("Conditions, without braces, that must all hold."),
	}
}

func playKeywords() properties {
	return properties{
		"force_handlers":      flag().described("Run notified handlers on failed hosts too."),
		"gather_facts":        flag().described("Read each host's facts first."),
		"gather_subset":       oneOrMany().described("Which facts to read."),
		"fact_path":           text().described("The hosts' folder of local facts."),
		"gather_timeout":      number().described("Seconds allowed for reading facts."),
		"handlers":            tasks("Tasks that run when notified."),
		"hosts":               oneOrMany().described("A pattern of groups and hosts."),
		"max_fail_percentage": number().described("Stop if more than this share of a batch fails."),
		"name":                name(),
		"order":               choice("inventory", "reverse_inventory", "sorted", "reverse_sorted", "shuffle", "survey").described("The order of the hosts."),
		"pending_handlers":    flag().described("Run the handlers that an earlier run left pending."),
		"post_tasks":          tasks("Tasks to run last."),
		"pre_tasks":           tasks("Tasks to run before the roles."),
		"quiet":               flag().described("Leave out of text output the results that are ok and have no message."),
		"roles":               listOf(ref("role")).described("Roles to run."),
		"serial":              oneOrMany().described("Hosts in a batch: a number, a percentage or a list of those."),
		"strategy":            text().described("linear keeps hosts in step; free and host_pinned do not."),
		"tasks":               tasks("Tasks to run after the roles."),
		"user":                text().described("The SSH user."),
		"vars_files":          oneOrMany().described("Files of variables."),
		"vars_prompt":         listOf(closed(promptKeywords())).described("Variables to ask for."),
	}
}

func promptKeywords() properties {
	return properties{
		"confirm":   flag().described("Ask twice."),
		"default":   {Description: "The value for an empty answer, or without a terminal."},
		"encrypt":   text().described("Hash the answer with this scheme, such as sha512_crypt."),
		"name":      text().described("The variable."),
		"private":   flag().described("Hide the answer; true by default."),
		"prompt":    text().described("The question."),
		"salt":      text().described("The hash's salt."),
		"salt_size": number().described("The length of a random salt."),
		"unsafe":    flag().described("Has no effect: an answer is never a template."),
	}
}

func importKeywords() properties {
	file := text().described("A playbook to run here.")
	return properties{
		"import_playbook": file, "ansible.builtin.import_playbook": file, "name": name(),
		"tags": inheritedKeywords()["tags"], "vars": inheritedKeywords()["vars"], "when": belowPlayKeywords()["when"],
	}
}

func roleKeywords() properties {
	return properties{"role": text().described("The role."), "name": text().described("The role.")}
}

func blockKeywords() properties {
	return properties{
		"always":     tasks("Tasks to run whatever happened."),
		"block":      tasks("Tasks that share this block's keywords."),
		"keep_going": flag().described("Run every task of the block even after one has failed."),
		"name":       name(),
		"rescue":     tasks("Tasks to run after a failure."),
	}
}

func taskKeywords() properties {
	return properties{
		"action":       mapping().described("A module and its arguments."),
		"args":         mapping().described("More arguments for the module."),
		"async":        number().described("Run it as a job that may take this many seconds."),
		"poll":         number().described("0 goes on without waiting for the job."),
		"changed_when": oneOrMany().described("Conditions that decide whether it changed."),
		"delay":        number().described("Seconds between attempts."),
		"failed_when":  oneOrMany().described("Conditions that decide whether it failed."),
		"listen":       oneOrMany().described("Topics that also notify this handler."),
		"local_action": mapping().described("A module and its arguments, run on this machine."),
		"loop":         ofType("array", "string").described("Run the task for each item."),
		"loop_control": closed(loopKeywords()).described("How the loop runs."),
		"name":         name(),
		"register":     text().described("The variable that gets the result."),
		"retries":      number().described("How often to try again."),
		"until":        oneOrMany().described("Try again until these conditions hold."),
	}
}

func loopKeywords() properties {
	return properties{
		"break_when":        oneOrMany().described("Conditions that end the loop."),
		"extended":          flag().described("Provide ansible_loop."),
		"extended_allitems": flag().described("Keep allitems in ansible_loop."),
		"index_var":         text().described("The variable that counts the items, from 0."),
		"label":             {Description: "What the output shows for an item."},
		"loop_var":          text().described("The variable that holds the item; item by default."),
		"pause":             number().described("Seconds between items."),
	}
}
