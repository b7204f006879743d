package prepare

import (
	"slices"
	"strings"
)

const enableMemory = "cgroup_enable=memory"

// Where a Raspberry Pi's firmware may read the kernel's command line, newest layout first.
var cmdlineFiles = []string{"/boot/firmware/current/cmdline.txt", "/boot/firmware/cmdline.txt", "/boot/cmdline.txt"}

// /proc/cgroups knows only cgroup v1, which new kernels build without the memory controller.
const cgroupScript = `if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
	# shellcheck disable=SC2046 # a line for each word
	printf 'controller %s\n' $(cat /sys/fs/cgroup/cgroup.controllers)
else
	while read -r name _ _ enabled; do
		if [ "$enabled" = 1 ]; then echo "controller $name"; fi
	done </proc/cgroups || exit
fi
set -f
# shellcheck disable=SC2046 # a line for each word
printf 'booted-with %s\n' $(cat /proc/cmdline)`

func surveyCgroup(h *host) {
	h.ask(cgroupScript)
	h.readFiles(cmdlineFiles...)
}

// planMemoryCgroup reports whether the host must reboot to get the controller.
func planMemoryCgroup(d *draft, h host) (rebootNeeded bool) {
	if slices.Contains(h.says["controller"], "memory") {
		return false
	}
	live := slices.IndexFunc(cmdlineFiles, func(path string) bool { return isCommandLine(h.files.at(path).Content) })
	if live < 0 {
		d.Refuse("add "+enableMemory+" to the kernel's command line in the boot loader, and reboot",
			"the memory cgroup is off, and the host has no cmdline.txt to turn it on in")
		return false
	}
	path := cmdlineFiles[live]
	if edited := d.edit(path, withMemoryCgroup); !edited && slices.Contains(h.says["booted-with"], enableMemory) {
		d.Refuse("use a kernel that has the memory controller", "the memory cgroup is off although the host booted with %s", enableMemory)
		return false
	}
	d.warn("the memory cgroup is off until the host reboots")
	return true
}

// isCommandLine tells the real file from the note that says where it has moved.
func isCommandLine(text string) bool {
	first, _, _ := strings.Cut(text, "\n")
	return slices.ContainsFunc(strings.Fields(first), func(word string) bool { return strings.HasPrefix(word, "root=") })
}

// withMemoryCgroup edits the first line, the only one that the firmware reads. Words after "--" are for init.
func withMemoryCgroup(text string) string {
	end := strings.IndexAny(text+"\n", "\r\n")
	words := strings.Fields(text[:end])
	edited := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == "cgroup_disable=memory" || word == "cgroup_memory=0" })
	for _, option := range []string{"cgroup_memory=1", enableMemory} {
		forKernel := slices.Index(append(slices.Clone(edited), "--"), "--")
		if !slices.Contains(edited[:forKernel], option) {
			edited = slices.Insert(edited, forKernel, option)
		}
	}
	if slices.Equal(words, edited) {
		return text
	}
	return strings.Join(edited, " ") + text[end:]
}
