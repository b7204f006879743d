function __runner_candidates
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    $words[1] __complete $words[2..-1] "$current" 2>/dev/null
end
complete -c runner -f -n '__runner_candidates | string length -q' -a '(__runner_candidates)'
