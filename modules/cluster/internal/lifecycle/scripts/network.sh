# What a cluster's network leaves in the kernel. Each kind has a function that lists it, one a line.

has() { command -v "$1" >/dev/null; }

all_links() { ip -o link show | sed 's/^[0-9]*: \([^:@]*\).*/\1/'; }

# LINK DIRECTION PROTOCOL PRIORITY HANDLE
tc_filters() {
	has tc || return 0
	for link in $(tc qdisc show | awk '$2 == "clsact" || $2 == "ingress" { print $5 }'); do
		for direction in ingress egress; do
			tc filter show dev "$link" "$direction" 2>/dev/null | awk -v at="$link $direction" '
				/ bpf .*handle / && /[ \/](cil_|cilium|bpf_(netdev|network|host|lxc|overlay))/ {
					for (i = 1; i < NF; i++) if (!($i in after)) after[$i] = $(i + 1)
					print at, after["protocol"], after["pref"], after["handle"]
					split("", after)
				}'
		done
	done
}

remove_tc_filters() {
	tc_filters | while read -r link direction protocol priority handle; do
		tc filter delete dev "$link" "$direction" protocol "$protocol" pref "$priority" handle "$handle" bpf
	done
}

# LINK MODE
xdp_programs() {
	ip -o -d link show | awk '/ name cil_xdp_entry / { sub(/[:@].*/, "", $2); print $2, (/ xdpgeneric / ? "xdpgeneric" : "xdpdrv") }'
}

remove_xdp_programs() { xdp_programs | while read -r link mode; do ip link set dev "$link" "$mode" off; done; }

pins() {
	for pin in /sys/fs/bpf/cilium /sys/fs/bpf/tc/globals/cilium_*; do
		[ ! -e "$pin" ] || echo "$pin"
	done
}

links() {
	all_links | grep -E -x 'cilium_.*|lxc_health|lxc[0-9a-f]{12}|cni0|flannel(-v6)?\.[0-9]+|flannel-wg(-v6)?|kube-ipvs0|nodelocaldns|cali[0-9a-f]{11}|vxlan(-v6)?\.calico|wireguard\.cali'
}

# Deleting one end of a pair takes the other.
remove_links() { for link in $(links); do ip link delete "$link" 2>/dev/null; done; }

# One that still has processes belongs to another runtime.
pod_namespaces() {
	for file in /run/netns/cni-*; do
		[ ! -e "$file" ] || [ -n "$(ip netns pids "${file##*/}")" ] || echo "${file##*/}"
	done
}

backends='iptables iptables-legacy iptables-nft ip6tables ip6tables-legacy ip6tables-nft'

# Turns a backend's rules into the input of a restore that deletes the cluster's: the jumps, then the
# chains. CNI-* chains are shared with Podman and nerdctl, so only those of the cluster's network go.
rule_removals() {
	has "$1-save" || return 0
	"$1-save" 2>/dev/null | awk '
		function target(rule) {
			gsub(/\\./, "", rule); gsub(/"[^"]*"/, "", rule)
			return match(rule, / -[jg] [^ ]+/) ? substr(rule, RSTART + 4, RLENGTH - 4) : ""
		}
		/^\*/ { table = $0; rules = 0; split("", ours) }
		/^:((OLD_)?CILIUM_|KUBE-|FLANNEL-|cali-)/ { ours[substr($1, 2)] = 1 }
		/^-A / {
			rule[++rules] = $0
			if (/name: \\"(cbr0|runner|k8s-pod-network|cilium|portmap)\\" id: / && target($0) ~ /^CNI-/) ours[target($0)] = 1
		}
		/^COMMIT/ {
			text = ""
			for (i = 1; i <= rules; i++) {
				split(rule[i], word, " ")
				if (!(word[2] in ours) && ((target(rule[i]) in ours) || rule[i] ~ /--comment ("?runner-pods"?|"cali:[^"]*"|"KUBE-ROUTER [^"]*") /))
					text = text "-D" substr(rule[i], 3) "\n"
			}
			for (chain in ours) text = text "-F " chain "\n"
			for (chain in ours) text = text "-X " chain "\n"
			if (text != "") printf "%s\n%sCOMMIT\n", table, text
		}'
}

rule_backends() { for backend in $backends; do [ -z "$(rule_removals "$backend")" ] || echo "$backend"; done; }

remove_rules() {
	for backend in $backends; do
		removals=$(rule_removals "$backend")
		[ -z "$removals" ] || printf '%s\n' "$removals" | "$backend-restore" --noflush
	done
}

proxy_tables() { if has nft; then nft list tables | awk '$3 == "kube-proxy" { print $2, $3 }'; fi; }

# FAMILY PRIORITY TABLE
ip_rules() {
	for family in -4 -6; do
		ip "$family" rule show 2>/dev/null | awk -v family="$family" '
			match($0, / lookup 200[45]( |$)/) { print family, $1 + 0, substr($0, RSTART + 8, 4) }
			/^100:[ \t]+from all lookup local/ { print family, 100, "local" }'
	done
}

has_local_rule() { ip "$1" rule show | grep -q '^0:[[:space:]]*from all lookup local'; }

remove_ip_rules() {
	ip_rules | while read -r family priority table; do
		if [ "$table" = local ]; then
			# Without a rule for this table, the host would not answer at its own addresses.
			has_local_rule "$family" || ip "$family" rule add pref 0 from all lookup local
			has_local_rule "$family" || continue
		else
			ip "$family" route flush table "$table" 2>/dev/null
		fi
		ip "$family" rule delete pref "$priority" lookup "$table"
	done
}
