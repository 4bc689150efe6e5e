#!/usr/bin/env bash
# Installs the programs that the tests need and this machine lacks.
# Debian's packages need root. conda-forge's go into .tools/, which the Makefile puts on PATH.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PATH:$PWD/.tools/bin:/usr/sbin

installed() {
    case $1 in
        postgresql) .venv/bin/python -c 'import swarmsweep.services.programs as p; p.postgres_programs()' ;;
        iproute2) command -v ip ;;
        docker-compose) command -v docker-compose || docker compose version ;;
        *) command -v "$1" ;;
    esac >/dev/null 2>&1
}

# Debian and conda-forge happen to give these packages the same names.
missing() {
    for package in "$@"; do
        installed "$package" || printf '%s ' "$package"
    done
}

from_debian() {
    local packages apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    read -ra packages <<<"$(missing "$@")"
    [[ ${#packages[@]} -gt 0 && $EUID -eq 0 ]] && command -v apt-get >/dev/null || return 0
    echo "Installing with apt-get: ${packages[*]}"
    "${apt[@]}" update || true  # one unreachable source does not spoil the others
    "${apt[@]}" install --yes --no-install-recommends "${packages[@]}" >/dev/null || true
}

from_conda_forge() {
    local packages conda action=create
    read -ra packages <<<"$(missing "$@")"
    conda=$(command -v micromamba || command -v mamba || command -v conda || true)
    [[ ${#packages[@]} -gt 0 && -n $conda ]] || return 0
    [[ -d .tools/conda-meta ]] && action=install
    echo "Installing from conda-forge into .tools/: ${packages[*]}"
    "$conda" $action --yes --quiet --prefix "$PWD/.tools" --override-channels --channel conda-forge \
        "${packages[@]}" || true
}

# A step that fails leaves its packages to the next one, and in the end to the message below.
from_debian postgresql redis-server chromium strace pgbouncer openssl iproute2
from_conda_forge postgresql redis-server docker-compose
from_debian docker-compose

still_missing=$(missing postgresql redis-server chromium strace pgbouncer openssl iproute2 docker-compose)
if [[ -n $still_missing ]]; then
    cat >&2 <<MESSAGE
The tests need programs that could not be installed: $still_missing
On Debian:  sudo apt-get install $still_missing
Elsewhere, use the system's packages (PostgreSQL 14 or newer), so that the programs are on PATH.
Without root, install micromamba or conda and run make again: that provides the servers and docker-compose.
MESSAGE
    exit 1
fi
