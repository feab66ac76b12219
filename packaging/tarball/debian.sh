# shellcheck shell=bash
# Fetches Debian's packages into a folder, without installing anything on this host.

# use_debian FOLDER ARCHITECTURE gives apt a state of its own, with no package installed.
use_debian() {
  local mirror codename
  codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  # shellcheck disable=SC2016 # The variable is apt's.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' "Codename: $codename" | head -1)
  [[ -n $mirror ]] || { echo "This needs Debian, and its lists of packages: run 'apt-get update'." >&2; exit 1; }
  apt_folder=$1
  mkdir -p "$apt_folder"/{lists,archives}/partial
  : >"$apt_folder/status"
  printf "%s [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $codename main\n" deb deb-src \
    >"$apt_folder/sources.list"
  apt=(apt-get -qq -o "APT::Architecture=$2" -o "APT::Architectures=$2" -o "APT::Sandbox::User=$(id -un)"
       -o "Dir::State=$apt_folder" -o "Dir::State::status=$apt_folder/status" -o "Dir::Cache=$apt_folder"
       -o "Dir::Etc::sourcelist=$apt_folder/sources.list" -o Dir::Etc::sourceparts=/dev/null)
  "${apt[@]}" update
}

# unpack_packages ROOT PACKAGE... unpacks those alone.
unpack_packages() {
  local root=$1 package
  mkdir -p "$root"
  for package in "${@:2}"; do
    (cd "$apt_folder" && "${apt[@]}" download "$package" && dpkg-deb --extract "$package"_*.deb "$root")
  done
}

# unpack_source FOLDER PACKAGE unpacks its source there, with Debian's patches.
unpack_source() {
  (cd "$apt_folder" && "${apt[@]}" source --download-only --only-source "$2" >/dev/null &&
    dpkg-source --no-copy -q --extract "$2"_*.dsc "$1" 2>/dev/null)
}
