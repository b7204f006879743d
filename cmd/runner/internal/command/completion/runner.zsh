#compdef runner
_runner() {
	local -a candidates
	candidates=(${(f)"$(${(Q)${~words[1]}} __complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
	if (($#candidates)); then
		compadd -- $candidates
	else
		compset -P '-*='
		_files
	fi
}
if [[ $funcstack[1] == _runner ]]; then
	_runner "$@"
else
	compdef _runner runner
fi
