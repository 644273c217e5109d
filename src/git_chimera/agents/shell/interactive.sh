# The part of `shell-init` that follows the prompt. Lines that start with # are left out.

# Only programs that exist get a function, or `command -v` would find those that do not.
function __chimera_define_installed {
    local name
    for name in @OTHER_NAMES@; do
        if builtin command -v "$name" >/dev/null 2>&1; then __chimera_define "$name"; fi
    done
}

# Catches up with a new PATH, and with the commands of a new repository's policy.
function __chimera_prompt {
    local last=$? __chimera_top policy
    if [ "$PWD:$PATH" != "${__chimera_seen-}" ] && __chimera_find_repository 2>/dev/null; then
        __chimera_define_installed
        policy=$__chimera_top/.chimera/policy.toml
        if [ -f "$policy" ] && ! [ "$policy" -ef "${__chimera_policy-}" ] && [ -x @PROGRAM@ ]; then
            __chimera_policy=$PWD/$policy
            eval "$(@PROGRAM@ shell-init @SHELL@ 2>/dev/null)"
        fi
    fi
    __chimera_seen=$PWD:$PATH
    return $last
}

__chimera_define_installed
case $- in *i*)
    if [ -n "${ZSH_VERSION-}" ]; then
        autoload -Uz add-zsh-hook && add-zsh-hook precmd __chimera_prompt
    else
        case ${PROMPT_COMMAND-} in *__chimera_prompt*) ;; *)
            PROMPT_COMMAND=__chimera_prompt${PROMPT_COMMAND:+$'\n'$PROMPT_COMMAND} ;;
        esac
    fi
    ;;
esac
