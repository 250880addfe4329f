# shellcheck shell=bash
# What the scripts share: installing packages and configuring the build folder.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${HALOTILE_BUILD:-$root/build}

# Containers often have no other user than root, and Open MPI asks to be told so.
if ((EUID == 0)); then
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
fi

# install_packages LIST...: installs what is missing from scripts/packages/LIST.txt.
install_packages() {
  if ! command -v apt-get > /dev/null; then
    return # Not Debian or Ubuntu: meson names whatever is missing.
  fi
  local list package missing=() sudo=()
  for list in "$@"; do
    while read -r package; do
      if [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2> /dev/null) != installed* &&
        " ${missing[*]} " != *" $package "* ]]; then
        missing+=("$package")
      fi
    done < "$root/scripts/packages/$list.txt"
  done
  if ((${#missing[@]} == 0)); then
    return
  fi
  echo "Installing missing packages with apt-get: ${missing[*]}" >&2
  if ((EUID != 0)); then
    sudo=(sudo)
  fi
  if ! "${sudo[@]}" sh -c 'apt-get update -qq; DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "$@"' sh "${missing[@]}" >&2; then
    echo "Could not install them. Ask an administrator to, or see 'Without root' in docs/install.md." >&2
    exit 1
  fi
}

# configure OPTION...: sets up the build folder, or changes the options of the one that is there.
# shellcheck disable=SC2120
configure() {
  if [[ -f $build/build.ninja ]]; then
    if (($# > 0)); then
      meson configure "$build" "$@" >&2
    fi
  else
    meson setup "$build" "$root" "$@" >&2
  fi
}
