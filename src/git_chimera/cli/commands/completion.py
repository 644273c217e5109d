import click

from git_chimera.cli.options import choice
from git_chimera.cli.output import say

# git's own completion calls `_git_chimera` in bash, and zsh's calls `_git-chimera`.
SCRIPTS = {
    "bash": r"""_git_chimera() {
    local line="${COMP_WORDS[*]:0:COMP_CWORD} " word=${COMP_WORDS[COMP_CWORD]} IFS=$'\n'
    COMPREPLY=($(git-chimera completion bash --after "${line#*chimera }" --word "$word"))
    [ ${#COMPREPLY[@]} -eq 0 ] || compopt +o nospace 2>/dev/null
    return 0
}
complete -o default -F _git_chimera git-chimera""",
    "zsh": r"""_git-chimera() {
    local after="${words[2,CURRENT-1]}"
    local -a found
    found=(${(f)"$(git-chimera completion zsh --after "$after" --word "${words[CURRENT]}")"})
    if (( $#found )); then compadd -a found; else _files; fi
}
compdef _git-chimera git-chimera""",
    "fish": r"""function __git_chimera
    set -l line (string join ' ' -- (commandline -opc))
    set -l after (string replace -r '^.*?chimera ?' '' -- "$line")
    set -l word (commandline -ct)
    git-chimera completion fish --after "$after" --word "$word"
end
complete -c git-chimera -a '(__git_chimera)'
complete -c git -n '__fish_seen_subcommand_from chimera' -a '(__git_chimera)'""",
}


@click.command("completion")
@click.argument("shell", type=choice(tuple(SCRIPTS)))
@click.option("--after", hidden=True)
@click.option("--word", hidden=True, default="")
@click.pass_context
def command(context: click.Context, shell: str, after: str | None, word: str) -> None:
    """Print the completion script for a shell.

    \b
      eval "$(git chimera maintenance completion bash)"
    """
    if after is None:
        say(SCRIPTS[shell])
        return
    from click.shell_completion import ShellComplete

    completer = ShellComplete(context.find_root().command, {}, "git-chimera", "")
    say(
        *(
            item.value
            for item in completer.get_completions(after.split(), word)
            if item.type == "plain"
        )
    )
