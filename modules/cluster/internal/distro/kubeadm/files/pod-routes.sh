# Applies /etc/kubernetes/pod-routes. With "keep" it does so again and again, because a link
# that goes down, a network manager and a reloaded firewall all drop what they did not make.
list=/etc/kubernetes/pod-routes
protocol=201 # marks our routes

rule() { # TABLE CHAIN RULE...
	table=$1
	shift
	set -- "$@" -m comment --comment runner-pods
	"$iptables" -w -t "$table" -C "$@" 2>/dev/null || "$iptables" -w -t "$table" -A "$@" || status=1
}

apply() {
	status=0
	while read -r kind range via; do
		case $kind in
		range)
			case $range in *:*) iptables=ip6tables family=-6 ;; *) iptables=iptables family=-4 ;; esac
			rule nat POSTROUTING -s "$range" ! -d "$range" -j MASQUERADE
			rule filter FORWARD -s "$range" -j ACCEPT
			rule filter FORWARD -d "$range" -j ACCEPT
			ip "$family" route show proto "$protocol" | while read -r route _; do
				grep -qF "route $route " "$list" || ip route delete "$route" proto "$protocol"
			done
			;;
		route)
			ip route replace "$range" via "$via" proto "$protocol" || { echo "no route to $range via $via" >&2; status=1; }
			;;
		esac
	done <"$list"
	return "$status"
}

[ "${1:-}" = keep ] || { apply; exit; }
while sleep 30; do apply; done
