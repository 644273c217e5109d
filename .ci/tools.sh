# Installs what the tests need beside Python packages. Sourced by run and matrix.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/git-chimera-ci

system_packages() {
    local packages=() pair sudo
    # Each pair is a program, and a package to install if that program is missing.
    for pair in ssh-keygen:openssh-client ps:procps man:man-db zsh:zsh fish:fish \
        chromium:chromium chromedriver:chromium-driver firefox-esr:firefox-esr \
        wine:wine wine:wine64 npm:npm cargo:cargo mvn:maven gradle:gradle gradle:junit4 \
        gradle:libsurefire-java gradle:libmaven-{compiler,resources}-plugin-java; do
        command -v "${pair%:*}" >/dev/null || packages+=("${pair#*:}")
    done
    if [ ${#packages[@]} -gt 0 ] && command -v apt-get >/dev/null; then
        sudo=$([ "$(id -u)" = 0 ] || echo sudo)
        $sudo apt-get update -qq
        $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
            "${packages[@]}" >/dev/null
    fi
}

# provide VARIABLE PACKAGE...: unless VARIABLE names a folder of programs already, install the
# packages from conda-forge and export it. Fails if they cannot be had.
provide() {
    local variable=$1 folder=$cache/$1
    shift
    [ -z "${!variable:-}" ] || return 0
    if [ ! -e "$folder/.ready" ]; then
        command -v micromamba >/dev/null || return
        micromamba create -q -y -p "$folder" -c conda-forge "$@" >/dev/null || return
        touch "$folder/.ready"
    fi
    export "$variable=$folder/bin"
}

newest_git() { provide TEST_NEWEST_GIT git git-lfs actionlint; }
oldest_git() { provide TEST_OLDEST_GIT git=2.34; }
# Debian 12's own Python, whose regular expressions have faults that 3.11.5 fixed.
oldest_python() {
    [ "$(/usr/bin/python3 -V 2>&1)" != "Python 3.11.2" ] || ! /usr/bin/python3 -c "import ensurepip" ||
        export TEST_OLDEST_PYTHON=${TEST_OLDEST_PYTHON:-/usr/bin}
    provide TEST_OLDEST_PYTHON python=3.11.2
}
newest_python() { provide TEST_NEWEST_PYTHON python=3.13; }

# A Windows build of Python for wine, with the packages that the portable commands import.
windows_python() {
    local folder=$cache/TEST_WINDOWS_PYTHON
    [ -z "${TEST_WINDOWS_PYTHON:-}" ] || return 0
    if [ ! -e "$folder/.ready" ]; then
        command -v micromamba >/dev/null || return
        micromamba create -q -y -p "$folder" --platform win-64 -c conda-forge python=3.12 \
            >/dev/null || return
        python3 -m pip install -q --no-compile --target "$folder/Lib/site-packages" \
            --platform win_amd64 --python-version 3.12 --only-binary :all: \
            click colorama cryptography msgspec || return
        touch "$folder/.ready"
    fi
    export TEST_WINDOWS_PYTHON=$folder
}
