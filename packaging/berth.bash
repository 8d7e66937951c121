# Commands and options come from the program's own help. Anything else is a file's name.
_berth() {
    local words=
    if [[ $2 == -* ]]; then
        local command=${COMP_WORDS[1]}
        [[ $command != -* ]] || command=devices
        words=$("$1" "$command" --help 2>/dev/null | grep -oE '^  -( ?[^ ])*' |
            grep -oE ' --?[a-z][a-z-]*')" --help"
        ((COMP_CWORD > 1)) || words+=" --version"
    elif ((COMP_CWORD == 1)); then
        words=$("$1" --help | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p')
    elif [[ $3 == --device ]]; then
        words="auto cpu cuda hip opencl mpi"
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2" | sort -u)
}
complete -o default -F _berth berth
