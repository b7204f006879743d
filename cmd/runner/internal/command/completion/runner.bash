_runner() {
	# bash splits words at "=" and ":", so they are joined again, and it replaces only the last part.
	local words=() i word joined= candidate
	for ((i = 1; i <= COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]}
		if [[ ${#words[@]} -gt 0 && ($word == [=:] || $joined) ]]; then
			words[${#words[@]} - 1]+=$word
		else
			words+=("$word")
		fi
		[[ $word == [=:] ]] && joined=1 || joined=
	done
	word=${words[${#words[@]} - 1]}
	local kept=${word%"${word##*[=:]}"}
	COMPREPLY=()
	while IFS= read -r candidate; do
		COMPREPLY+=("${candidate#"$kept"}")
	done < <("${1/#\~\//$HOME/}" __complete "${words[@]}" 2>/dev/null)
}
complete -o default -F _runner runner
