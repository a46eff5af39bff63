# shellcheck shell=bash
# What the scripts share: installing packages and building. Source it; it moves to the checkout's root.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit 1

cache_folder=${XDG_CACHE_HOME:-$HOME/.cache}/pitot

say() { printf '==> %s\n' "$*" >&2; }

as_root() {
  if [ "$(id -u)" -eq 0 ]; then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    say "That needs root, and there is no sudo. Run this as root, then try again: $*"
    return 1
  fi
}

# Installs those of the named Debian packages that are missing, and says which.
need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "This is not Debian or Ubuntu. Going on, in the hope that you have the likes of: $*"
    return
  fi
  local package missing=()
  for package in "$@"; do
    dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  [ ${#missing[@]} -eq 0 ] && return
  say "Installing with apt-get: ${missing[*]}"
  as_root apt-get update -qq || say "Some package lists could not be fetched; trying with those there are."
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

need_build_packages() {
  need_packages g++ cmake ninja-build ccache libcli11-dev libfmt-dev nlohmann-json3-dev libtomlplusplus-dev \
    libhwloc-dev libudev-dev liburing-dev libaio-dev libgtest-dev libgmock-dev librapidcheck-dev
}

# configure PRESET
configure() {
  local log
  log=$(cmake --preset "$1" 2>&1) || {
    printf '%s\n' "$log" >&2
    return 1
  }
}

# build PRESET [TARGET...]
build() {
  local preset=$1
  shift
  say "Building ${*:-everything} ($preset)"
  configure "$preset"
  cmake --build --preset "$preset" --parallel "$(nproc)" ${1:+--target} "$@" >&2
}

# Puts the Python tools of scripts/requirements.txt on PATH. They live in a folder named for that file's content.
need_python_tools() {
  need_packages python3 python3-venv
  local folder
  folder=$cache_folder/python-$(sha256sum <scripts/requirements.txt | cut -c1-16)
  if [ ! -e "$folder/complete" ]; then
    say "Installing with pip, into $folder: $(xargs <scripts/requirements.txt)"
    python3 -m venv --clear "$folder"
    "$folder/bin/pip" install --quiet --disable-pip-version-check -r scripts/requirements.txt
    touch "$folder/complete"
  fi
  PATH=$folder/bin:$PATH
}
