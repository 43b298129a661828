# Sourced by the other scripts, from the project's root.

# use_venv REQUIREMENTS: makes .venv, installs the pins and the project unless that is already done, and activates it.
use_venv() {
    local python=${PYTHON:-python3} stamp=.venv/installed-$1 wanted
    if [ ! -x .venv/bin/pip ]; then
        if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
            echo "Visnyk needs Python 3.11 or newer. Install it, or name it: PYTHON=python3.12 $0" >&2
            exit 1
        fi
        "$python" -m venv .venv
    fi
    wanted=$(cat "$1" pyproject.toml | cksum)
    if [ ! -f "$stamp" ] || [ "$(cat "$stamp")" != "$wanted" ]; then
        echo "Installing $1 into .venv" >&2
        .venv/bin/pip install --quiet --disable-pip-version-check --requirement "$1" --editable .
        echo "$wanted" >"$stamp"
    fi
    export PATH=$PWD/.venv/bin:$PATH
}
