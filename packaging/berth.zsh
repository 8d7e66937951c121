#compdef berth
# Commands and options come from the program's own help. Anything else is a file's name.
local -a choices
if [[ $PREFIX == -* ]]; then
    choices=($($words[1] ${words[2]/#-*/devices} --help 2>/dev/null | grep -oE '^  -( ?[^ ])*' |
        grep -oE ' --?[a-z][a-z-]*') --help)
    ((CURRENT > 2)) || choices+=(--version)
    compadd -a choices
elif ((CURRENT == 2)); then
    choices=("${(@f)$($words[1] --help | sed -n 's/^  \([a-z][a-z]*\)  */\1:/p')}")
    _describe command choices
elif [[ $words[CURRENT-1] == --device ]]; then
    compadd auto cpu cuda hip opencl mpi
else
    _files
fi
