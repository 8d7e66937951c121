"""The man pages and the completions agree with each command's help, and with what it accepts."""

import re

COMPLETE = {
    "bash": """
        source "$PREFIX/share/bash-completion/completions/berth"
        COMP_WORDS=(berth TYPED); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _berth berth "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; printf '%s\\n' "${COMPREPLY[@]}"
    """,
    "zsh": """zsh -c '
        compadd() { print -l -- $choices }; _describe() { print -l -- ${choices%%:*} }
        file=$PREFIX/share/zsh/site-functions/_berth
        words=(berth TYPED); CURRENT=$#words; PREFIX=$words[-1]; source $file'
    """,
}


def offered(shell, words):
    bash, zsh = (set(shell(script.replace("TYPED", words)).split()) for script in COMPLETE.values())
    assert bash == zsh
    return bash


def commands(shell):
    names = re.findall(r"^  (\w+) ", shell("berth --help"), re.MULTILINE)
    assert {"devices", "solve"} < set(names)
    return names


def test_each_man_page_has_the_whole_help(shell):
    for words in ["berth", *(f"berth {name}" for name in commands(shell))]:
        file = f'"$PREFIX/share/man/man1/{words.replace(" ", "-")}.1"'
        page = shell(f"groff -man -ww -Tutf8 -P-cbou {file} 2>&1")
        assert "warning" not in page
        for line in shell(f"{words} --help").removeprefix("usage: ").splitlines():
            assert line in page


def test_the_first_word_is_completed(shell):
    assert offered(shell, '""') == set(commands(shell))
    assert {"--version", "--json"} < offered(shell, "-")


def test_the_options_offered_are_those_that_the_command_takes(shell):
    for name in commands(shell):
        options = offered(shell, f"{name} -")
        in_help = set(re.findall(r"(?<= )--?[a-z][a-z-]*", shell(f"berth {name} --help")))
        for option in options | in_help:
            answer = shell(f"berth {name} {option} 1 --help 2>&1 || true")
            assert (option in options) == (f"unknown option {option}" not in answer), (name, option)
