# Exports the NAME=VALUE lines of systemd's environment files as text, which sourcing them would run.
# Those that say which cluster to join are left out.
export_files() { # FILE...
	for _file; do
		[ -f "$_file" ] || continue
		while read -r _line || [ -n "$_line" ]; do
			_name=${_line%%=*} _text=${_line#*=}
			case $_name in "$_line" | '' | [0-9]* | *[!A-Za-z0-9_]* | K3S_TOKEN | K3S_URL | RKE2_TOKEN | RKE2_URL) continue ;; esac
			case $_text in \"*\" | \'*\') _text=${_text#?} && _text=${_text%?} ;; esac
			export "$_name=$_text"
		done <"$_file"
	done
}
