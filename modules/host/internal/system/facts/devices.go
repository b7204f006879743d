package facts

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strings"

	"example.com/runner/internal/value"
	"example.com/runner/runner"
)

var deviceFiles = within("/sys/block/*", "size removable dm/name *[0-9]/start *[0-9]/size") +
	within("/sys/block/*/device", "vendor model serial sas_address sas_device_handle") +
	within("/sys/block/*/queue", "rotational scheduler logical_block_size discard_granularity")

const deviceScript = `part holders; printf '%s\n' /sys/block/*/holders/* /sys/block/*/*[0-9]/holders/*
part links; if [ -d /dev/disk ]; then ls -ld /dev/disk/by-id/* /dev/disk/by-label/* /dev/disk/by-uuid/* 2>/dev/null; fi
`

func collectDevices(r reading, facts *runner.Dict) {
	links, disks := deviceLinks(r), &runner.Dict{}
	partitions := map[string]*runner.Dict{}
	for _, file := range r.matching("/sys/block/*/size") {
		folder := path.Dir(file)
		partitions[folder] = &runner.Dict{}
		disk := describeDisk(r, folder, links)
		disk.Set("partitions", partitions[folder])
		disks.Set(path.Base(folder), disk)
	}
	for _, file := range r.matching("/sys/block/*/*/start") {
		folder := path.Dir(file)
		partition := describeBlockDevice(r, folder, links)
		set(partition, "start", r.text(file), "sectors", number(r[folder+"/size"]), "sectorsize", sysfsSector, "uuid", nil)
		if uuids := links["uuids"][path.Base(folder)]; len(uuids) > 0 {
			partition.Set("uuid", uuids[0])
		}
		if of := partitions[path.Dir(folder)]; of != nil {
			of.Set(path.Base(folder), partition)
		}
	}
	set(facts, "devices", disks, "device_links", value.From(links))
}

// sysfsSector is the unit of sizes in sysfs, whatever a disk's own sectors are.
const sysfsSector = 512

// deviceLinks has, by kind and then by device, the device's other names.
func deviceLinks(r reading) map[string]map[string][]string {
	links := map[string]map[string][]string{"ids": {}, "labels": {}, "masters": {}, "uuids": {}}
	for _, row := range r.rows("links") {
		if target := after(row, "->"); target != "" && len(row) > 2 {
			folder, name := path.Split(row[len(row)-3])
			if byDevice := links[strings.TrimPrefix(path.Base(folder), "by-")+"s"]; byDevice != nil {
				byDevice[path.Base(target)] = append(byDevice[path.Base(target)], name)
			}
		}
	}
	for file := range strings.FieldsSeq(r["holders"]) {
		if folder, holder, _ := strings.Cut(file, "/holders/"); holder != "*" {
			links["masters"][path.Base(folder)] = append(links["masters"][path.Base(folder)], holder)
		}
	}
	return links
}

// describeBlockDevice gives what disks and partitions have in common.
func describeBlockDevice(r reading, folder string, links map[string]map[string][]string) *runner.Dict {
	name, own, holders := path.Base(folder), map[string][]string{}, []any{}
	for kind, byDevice := range links {
		own[kind] = append([]string{}, byDevice[name]...)
	}
	for _, holder := range own["masters"] {
		holders = append(holders, cmp.Or(r.text("/sys/block/"+holder+"/dm/name"), holder))
	}
	return value.NewDict("size", humanSize(number(r[folder+"/size"])*sysfsSector), "links", value.From(own), "holders", holders)
}

var chosenScheduler = regexp.MustCompile(`\[(.*)\]`)

func describeDisk(r reading, folder string, links map[string]map[string][]string) *runner.Dict {
	disk, sector := describeBlockDevice(r, folder, links), cmp.Or(number(r[folder+"/queue/logical_block_size"]), sysfsSector)
	set(disk, "sectors", number(r[folder+"/size"])*sysfsSector/sector, "sectorsize", fmt.Sprint(sector), "scheduler_mode", "",
		"removable", r.textOrNil(folder+"/removable"), "rotational", r.textOrNil(folder+"/queue/rotational"),
		"support_discard", r.textOrNil(folder+"/queue/discard_granularity"))
	for _, name := range []string{"vendor", "model", "sas_address", "sas_device_handle"} {
		disk.Set(name, r.textOrNil(folder+"/device/"+name))
	}
	if match := chosenScheduler.FindStringSubmatch(r[folder+"/queue/scheduler"]); match != nil {
		disk.Set("scheduler_mode", match[1])
	}
	if serial := r.text(folder + "/device/serial"); serial != "" {
		disk.Set("serial", serial)
	}
	for _, id := range links["ids"][path.Base(folder)] {
		if wwn, is := strings.CutPrefix(id, "wwn-"); is {
			disk.Set("wwn", wwn)
		}
	}
	return disk
}

func humanSize(bytes int) string {
	size, units := float64(bytes), strings.Fields("Bytes KB MB GB TB PB EB")
	for ; size >= 1024; size /= 1024 {
		units = units[1:]
	}
	return fmt.Sprintf("%.2f %s", size, units[0])
}

// storageNames are what the host is called on a storage network.
var storageNames = collector{
	names: "iscsi nvme fibre_channel_wwn",
	files: "/etc/iscsi/initiatorname.iscsi /etc/nvme/hostnqn /sys/class/fc_host/*/port_name",
	collect: func(r reading, facts *runner.Dict) {
		ports := []any{}
		for _, file := range r.matching("/sys/class/fc_host/*/port_name") {
			ports = append(ports, strings.TrimPrefix(r.text(file), "0x"))
		}
		set(facts, "iscsi_iqn", r.pairs("/etc/iscsi/initiatorname.iscsi", "=")["InitiatorName"],
			"hostnqn", r.text("/etc/nvme/hostnqn"), "fibre_channel_wwn", ports)
	},
}
