# shellcheck shell=bash
# Shared by the scripts. Everything here reports on standard error.

set -euo pipefail
shopt -s inherit_errexit

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/tapetum-dev

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# Prints the comment at the top of the calling script.
usage() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" | grep -v '^shellcheck'; }

# Answers an argument that the script has no other use for.
help_or_refuse() {
  if [[ $1 == -h || $1 == --help ]]; then
    usage
    exit 0
  fi
  printf 'error: unknown argument %q\n\n' "$1" >&2
  usage >&2
  exit 2
}

# Runs a command, and shows what it printed only if it fails.
quietly() {
  local output
  if ! output=$("$@" 2>&1 </dev/null); then
    printf '%s\n' "$output" >&2
    return 1
  fi
}

# Of "a|b", prints the first package that apt offers.
offered_package() {
  local name names
  IFS='|' read -ra names <<<"$1"
  for name in "${names[@]:0:${#names[@]}-1}"; do
    [[ $(LC_ALL=C apt-cache policy "$name") == *'Candidate: '[0-9]* ]] && echo "$name" && return
  done
  echo "${names[-1]}"
}

# Installs those of the named apt packages that are missing; "a|b" asks for either. Other systems
# bring their own.
need_packages() {
  command -v apt-get >/dev/null || return 0
  local installed package missing=() chosen=() as_root=()
  installed=$'\n'$(dpkg-query --show --showformat='${db:Status-Status} ${Package}\n')$'\n'
  for package in "$@"; do
    [[ $installed == *$'\n'"installed ${package%|*}"$'\n'* ||
      $installed == *$'\n'"installed ${package#*|}"$'\n'* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  say "Installing with apt-get: ${missing[*]}"
  local advice="as root, run: apt-get update && apt-get install ${missing[*]#*|}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "there is no sudo here; $advice"
    sudo true </dev/null || die "sudo was refused; $advice"
    as_root=(sudo)
  fi
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300)
  # One unreachable source need not stop us: the installation decides.
  quietly "${apt[@]}" update || true
  for package in "${missing[@]}"; do chosen+=("$(offered_package "$package")"); done
  # --yes alone would also agree to remove what conflicts, such as libcurl4-gnutls-dev.
  quietly "${apt[@]}" install --yes --no-remove --no-install-recommends "${chosen[@]}" ||
    die "apt-get could not install them; $advice"
}

# Shows Ninja's progress, on one line at a terminal, and nothing when there is no work.
show_progress() {
  local line pending=
  while IFS= read -r line; do
    case $line in
      *'Re-checking globbed directories'* | 'ninja: no work to do'* | 'ninja: Entering'*) ;;
      \[[0-9]*)
        if [[ -t 2 ]]; then
          printf '\r%.78s\033[K' "$line"
          pending=$'\n'
        else
          printf '%s\n' "$line"
        fi
        ;;
      *)
        printf '%s%s\n' "$pending" "$line"
        pending=
        ;;
    esac
  done >&2
  printf '%s' "$pending" >&2
}

need_build_packages() {
  local packages
  mapfile -t packages < <(grep '^[a-z]' "$root/requirements/apt.txt")
  need_packages "${packages[@]}"
}

# Puts ONNX Runtime's C headers where CMake looks for them, and fails if it cannot. Neither its
# wheels nor Debian 12 has them, so they come from conda-forge.
fetch_onnxruntime_headers() {
  local folder=$cache/onnxruntime
  [[ ! -f $folder/onnxruntime_c_api.h ]] || return 0
  command -v micromamba >/dev/null || return 1
  mkdir -p "$cache"
  (
    flock 9
    [[ ! -f $folder/onnxruntime_c_api.h ]] || exit 0
    say "Fetching ONNX Runtime's headers with micromamba into $folder"
    work=$(mktemp -d "$folder.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    quietly micromamba create --yes --prefix "$work/env" --channel conda-forge --no-deps \
      'onnxruntime-cpp=1.24.2=*cpu' || exit
    mkdir "$work/headers"
    cp "$work"/env/include/onnxruntime/core/session/*_c_api.h "$work/headers"
    mv --no-target-directory "$work/headers" "$folder"
  ) 9>"$folder.lock"
}

# For what is no use without ONNX Runtime's back end.
need_onnxruntime_headers() {
  fetch_onnxruntime_headers ||
    die "ONNX Runtime's headers are missing; install micromamba, or copy the *_c_api.h of its" \
      "release 1.24 or later into $cache/onnxruntime"
}

# build PRESET TARGET...: installs what is missing, configures once, and builds.
build() {
  local preset=$1 folder=$root/build
  shift
  [[ $preset == release ]] || folder+=-$preset
  need_build_packages
  hash cmake ninja 2>/dev/null ||
    die "install CMake, Ninja and your system's namesakes of the rest of requirements/apt.txt"
  mkdir -p "$folder"
  (
    # Two Ninjas in one folder damage each other's files.
    flock 9
    if [[ ! -f $folder/build.ninja ]]; then
      say "Configuring the $preset build; building it takes a few minutes the first time"
      quietly cmake -S "$root" --preset "$preset"
    fi
    NINJA_STATUS='[%f/%t] ' ninja -C "$folder" "$@" </dev/null 2>&1 | show_progress
  ) 9>"$folder/.lock"
}

# Prints the path of a Python that has requirements/NAME.txt installed.
python_with() {
  if [[ -n ${TAPETUM_PYTHON:-} ]]; then
    command -v "$TAPETUM_PYTHON" || die "TAPETUM_PYTHON is not a program: $TAPETUM_PYTHON"
    return
  fi
  local list=$root/requirements/$1.txt base=python3 key
  command -v python3 >/dev/null || need_packages python3
  # The pinned NumPy needs 3.11.
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || base=python3.11
  "$base" -c 'import ensurepip' 2>/dev/null || need_packages "$base" "$base-venv"
  key=$({ "$base" -VV && cat "$list"; } | sha256sum)
  local venv=$cache/venvs/$1-${key:0:12}
  mkdir -p "$cache/venvs"
  (
    flock 9
    [[ -f $venv/complete && -x $venv/bin/python ]] && exit
    say "Installing requirements/$1.txt with pip into $venv"
    quietly "$base" -m venv --clear "$venv"
    quietly "$venv/bin/python" -m pip install --no-input --no-compile --no-cache-dir -r "$list"
    touch "$venv/complete"
  ) 9>"$venv.lock"
  printf '%s\n' "$venv/bin/python"
}

# Prints the path of a Python that can build and test the package.
python_for_bindings() {
  local python headers
  python=$(python_with python)
  headers=$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
  [[ -f $headers/Python.h ]] || need_packages "${headers##*/}-dev"
  printf '%s\n' "$python"
}

# Prints the path of a Python with requirements/tenstorrent.txt, or fails where there can be none.
# TT-NN's wheel wants Python 3.12 and NumPy 1, so it cannot share the oracles' environment.
python_for_ttnn() {
  if [[ -n ${TAPETUM_TTNN_PYTHON:-} ]]; then
    command -v "$TAPETUM_TTNN_PYTHON"
    return
  fi
  [[ $(uname -m) == x86_64 ]] && command -v micromamba >/dev/null || return 1
  local list=$root/requirements/tenstorrent.txt key
  key=$(sha256sum <"$list")
  local prefix=$cache/venvs/tenstorrent-${key:0:12}
  mkdir -p "$cache/venvs"
  (
    flock 9
    [[ -f $prefix/complete ]] && exit
    say "Installing requirements/tenstorrent.txt with micromamba and pip into $prefix"
    rm -rf "$prefix"
    quietly micromamba create --yes --prefix "$prefix" --channel conda-forge \
      python=3.12 pip pytorch-cpu=2.13 'numpy<2' &&
      quietly "$prefix/bin/python" -m pip install --no-input --no-compile --no-cache-dir -r "$list" &&
      touch "$prefix/complete"
  ) 9>"$prefix.lock" || return
  printf '%s\n' "$prefix/bin/python"
}

# build_bindings PYTHON TARGET...: as build, once the release build knows that Python. The target
# tapetum_python makes a package that it can import from build/python.
build_bindings() {
  local python=$1
  shift
  build release build.ninja
  grep -qxF "Python_EXECUTABLE:FILEPATH=$python" "$root/build/CMakeCache.txt" ||
    quietly flock "$root/build/.lock" cmake -S "$root" -B "$root/build" -U '*Python*' -U 'NB_*' \
      "-DPython_EXECUTABLE:FILEPATH=$python"
  build release "$@"
}
