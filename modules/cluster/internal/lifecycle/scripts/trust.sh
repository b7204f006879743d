# The certificate authorities of node_ca_files. Each store is FOLDER:PROGRAM, which makes the system's list from it.
trust_stores='/usr/local/share/ca-certificates:update-ca-certificates /etc/pki/ca-trust/source/anchors:update-ca-trust
	/etc/pki/trust/anchors:update-ca-certificates /etc/ca-certificates/trust-source/anchors:update-ca-trust'

authorities_in() { # FOLDER
	for file in "$1"/runner-ca-*.crt "$1/.runner-pending"; do
		case ${file##*/} in runner-ca-*[!0-9a-f]*.crt) continue ;; esac
		[ ! -f "$file" ] || echo "$file"
	done
}

authorities() { for store in $trust_stores; do authorities_in "${store%:*}"; done; }

# The mark stays until the list is made, so that a second job makes it if this one could not.
remove_authorities() {
	for store in $trust_stores; do
		folder=${store%:*}
		[ -n "$(authorities_in "$folder")" ] || continue
		# shellcheck disable=SC2046 # a word for each file
		touch "$folder/.runner-pending" && rm -f $(authorities_in "$folder" | grep '\.crt$') && "${store#*:}" >/dev/null && rm "$folder/.runner-pending"
	done
}
