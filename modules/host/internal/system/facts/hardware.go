package facts

import (
	"cmp"
	"slices"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/modules/internal/fstab"
	"example.com/runner/runner"
)

var hardware = collector{
	names: "hardware devices mounts processor processor_cores processor_count",
	files: "/proc/meminfo /proc/uptime /proc/self/status /sys/devices/system/cpu/online" +
		within("/sys/devices/system/cpu/cpu[0-9]*/topology", "physical_package_id core_id") +
		within(firmwareFolder, firmwareFacts+" sys_vendor chassis_type") + deviceFiles,
	// Only local disks are measured, because asking a dead NFS server never returns.
	script: deviceScript + `part nproc; [ -r /proc/self/status ] && [ -r /sys/devices/system/cpu/online ] || nproc
part mounts; set --
if [ -r /proc/mounts ]; then
	while read -r device point rest; do
		case $device in /* | *:/*) printf '%s\n' "$device $point $rest" ;; esac
		case $device in /dev/*) set -- "$@" "$point" ;; esac
	done </proc/mounts
fi
part sizes; if [ $# -gt 0 ]; then stat -f -c '%n %S %b %a %c %d' -- "$@"; fi
part cpuinfo; sed -n -e '1,/^$/{/^flags/p;}' -e '/^[Pp]rocessor/p;/^vendor_id/p;/^model name/p;/^cpu[ 	]*:/p' /proc/cpuinfo`,
	collect: func(r reading, facts *runner.Dict) {
		collectMemory(r, facts)
		collectProcessors(r, facts)
		seconds, _, _ := strings.Cut(r["/proc/uptime"], ".")
		set(facts, "uptime_seconds", number(seconds), "mounts", mounts(r))
		collectFirmware(r, facts)
		collectDevices(r, facts)
	},
}

const (
	firmwareFolder = "/sys/devices/virtual/dmi/id"
	// firmwareFacts have the names of their files.
	firmwareFacts = "bios_date bios_vendor bios_version board_asset_tag board_name board_serial board_vendor board_version " +
		"chassis_asset_tag chassis_serial chassis_vendor chassis_version product_name product_serial product_uuid product_version"
)

// formFactors are SMBIOS's chassis types, by number.
var formFactors = strings.Split("Unknown,Other,Unknown,Desktop,Low Profile Desktop,Pizza Box,Mini Tower,Tower,Portable,Laptop,Notebook,"+
	"Hand Held,Docking Station,All In One,Sub Notebook,Space-saving,Lunch Box,Main Server Chassis,Expansion Chassis,Sub Chassis,"+
	"Bus Expansion Chassis,Peripheral Chassis,RAID Chassis,Rack Mount Chassis,Sealed-case PC,Multi-system,CompactPCI,AdvancedTCA,"+
	"Blade,Blade Enclosure,Tablet,Convertible,Detachable,IoT Gateway,Embedded PC,Mini PC,Stick PC", ",")

func collectFirmware(r reading, facts *runner.Dict) {
	read := func(name string) string { return cmp.Or(r.text(firmwareFolder+"/"+name), "NA") }
	for name := range strings.FieldsSeq(firmwareFacts) {
		facts.Set(name, read(name))
	}
	set(facts, "system_vendor", read("sys_vendor"), "form_factor", read("chassis_type"))
	if kind := number(read("chassis_type")); kind > 0 && kind < len(formFactors) {
		facts.Set("form_factor", formFactors[kind])
	}
}

func collectMemory(r reading, facts *runner.Dict) {
	info := r.pairs("/proc/meminfo", ":")
	mb := func(key string) int { return number(strings.TrimSuffix(info[key], "kB")) / 1024 }
	total, free, swap, swapFree := mb("MemTotal"), mb("MemFree"), mb("SwapTotal"), mb("SwapFree")
	reclaimable := free + mb("Cached") + mb("Buffers")
	set(facts, "memtotal_mb", total, "memfree_mb", free, "swaptotal_mb", swap, "swapfree_mb", swapFree, "memory_mb", value.NewDict(
		"real", value.NewDict("total", total, "used", total-free, "free", free),
		"nocache", value.NewDict("free", reclaimable, "used", total-reclaimable),
		"swap", value.NewDict("total", swap, "free", swapFree, "used", swap-swapFree, "cached", mb("SwapCached"))))
}

func collectProcessors(r reading, facts *runner.Dict) {
	threads, sockets, cores := 0, map[string]bool{}, map[[2]string]bool{}
	for file, socket := range r {
		if folder, ok := strings.CutSuffix(file, "/physical_package_id"); ok {
			threads++
			sockets[socket], cores[[2]string{socket, r[folder+"/core_id"]}] = true, true
		}
	}
	names := []any{}
	for line := range strings.Lines(r["cpuinfo"]) {
		if key, text, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "flags" {
			facts.Set("flags", value.From(strings.Fields(text)))
		} else {
			names = append(names, strings.TrimSpace(text))
		}
	}
	facts.Set("processor", names)
	usable := cmp.Or(number(r["nproc"]), usableProcessors(r))
	set(facts, "processor_nproc", usable, "processor_vcpus", cmp.Or(threads, usable))
	if threads > 0 {
		set(facts, "processor_count", len(sockets), "processor_cores", len(cores)/len(sockets), "processor_threads_per_core", threads/len(cores))
	}
}

// usableProcessors counts those that are online and that a process may run on.
func usableProcessors(r reading) (count int) {
	spans := func(list string) (all [][2]int) {
		for span := range strings.FieldsFuncSeq(list, func(c rune) bool { return c == ',' }) {
			first, last, _ := strings.Cut(span, "-")
			all = append(all, [2]int{number(first), number(cmp.Or(last, first))})
		}
		return all
	}
	for _, online := range spans(r.text("/sys/devices/system/cpu/online")) {
		for _, allowed := range spans(r.pairs("/proc/self/status", ":")["Cpus_allowed_list"]) {
			count += max(0, min(online[1], allowed[1])-max(online[0], allowed[0])+1)
		}
	}
	return count
}

func mounts(r reading) []any {
	sizes, uuids := r.rows("sizes"), deviceLinks(r)["uuids"]
	list, mapped := []any{}, map[string]string{}
	for _, file := range r.matching("/sys/block/*/dm/name") {
		mapped["/dev/mapper/"+r.text(file)] = strings.Split(file, "/")[3]
	}
	for _, m := range fstab.Entries(r["mounts"]) {
		mount := value.NewDict("mount", m.Path, "device", m.Source, "fstype", m.Type, "options", m.Options,
			"dump", 0, "passno", 0, "uuid", "N/A")
		if i := slices.IndexFunc(sizes, func(row []string) bool { return len(row) == 6 && row[0] == m.Path }); i >= 0 {
			block, blocks, free := number(sizes[i][1]), number(sizes[i][2]), number(sizes[i][3])
			inodes, freeInodes := number(sizes[i][4]), number(sizes[i][5])
			set(mount, "size_total", block*blocks, "size_available", block*free, "block_size", block, "block_total", blocks,
				"block_available", free, "block_used", blocks-free,
				"inode_total", inodes, "inode_available", freeInodes, "inode_used", inodes-freeInodes)
		}
		if own := uuids[cmp.Or(mapped[m.Source], strings.TrimPrefix(m.Source, "/dev/"))]; len(own) > 0 {
			mount.Set("uuid", own[0])
		}
		list = append(list, mount)
	}
	return list
}
