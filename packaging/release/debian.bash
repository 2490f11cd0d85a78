# shellcheck shell=bash
# Fetches Debian's packages for any release and architecture, without installing them. MIRROR is the archive.

# use_debian FOLDER RELEASE ARCHITECTURE: `debian` then keeps its lists and downloads in that folder.
use_debian() {
  local mirror=${MIRROR:-http://deb.debian.org/debian}
  debian_folder=$1 debian_architecture=$3
  mkdir -p "$1"/lists/partial
  printf '%s\n' {deb,deb-src}" $mirror $2 main" "deb $mirror-security $2-security main" |
    sed 's| | [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] |' >"$1/sources.list"
  debian update
}

# debian APT_GET_ARGUMENT...
debian() {
  env --chdir="$debian_folder" apt-get -qq -o{Dir::State,Dir::Cache}="$debian_folder" -oDir::State::status=/dev/null \
    -oDir::Etc::sourcelist="$debian_folder/sources.list" -oDir::Etc::sourceparts=/dev/null -oAPT::Sandbox::User="$(id -un)" \
    -oAPT::Architecture{,s}="$debian_architecture" "$@"
}

# unpack_into ROOT PACKAGE...
unpack_into() {
  local package
  debian download "${@:2}"
  for package in "${@:2}"; do
    dpkg-deb --fsys-tarfile "$debian_folder/$package"_*.deb | tar --extract --keep-directory-symlink --directory "$1"
  done
}

# debian_name MACHINE: Debian's name for what `uname -m` prints.
debian_name() {
  case $1 in
    x86_64) echo amd64 ;;
    aarch64) echo arm64 ;;
    *) echo "'$1' is neither x86_64 nor aarch64" >&2 && return 2 ;;
  esac
}
