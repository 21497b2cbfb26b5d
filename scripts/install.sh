# shellcheck shell=bash
# Installs what the other scripts need, into the user's cache where it can. Source it.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/sidekeep
PATH=$PATH:$cache/programs/bin

say() { printf '==> %s\n' "$*" >&2; }
fail() { printf 'error: %s\n' "$*" >&2; exit 1; }
have() { command -v "$1" > /dev/null; }
on_macos() { [[ $OSTYPE == darwin* ]]; }

brew_install() {
  have brew || fail "install Homebrew first, for these: $*"
  say "Installing from Homebrew: $*"
  brew install --quiet "$@"
}

debian_install() {
  local as_root=()
  have apt-get || fail "install these first: $*"
  if ((EUID != 0)); then
    have sudo || fail "run this as root first: apt-get install $*"
    as_root=(sudo)
  fi
  say "Installing Debian packages: $*"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"
}

# conda_install PREFIX PACKAGE...
conda_install() {
  local prefix=$1 action=create
  shift
  [[ -d $prefix/conda-meta ]] && action=install
  say "Installing from conda-forge into $prefix: $*"
  MAMBA_ROOT_PREFIX=$cache/mamba micromamba "$action" --yes --quiet --prefix "$prefix" \
    --override-channels --channel conda-forge "$@"
}

# need_programs NAME...: for programs whose package has the same name in Debian and in conda-forge.
need_programs() {
  local name missing=()
  for name; do have "$name" || missing+=("$name"); done
  if ((${#missing[@]} == 0)); then
    return
  elif on_macos; then
    brew_install "${missing[@]}"
  elif ((EUID != 0)) && have micromamba; then
    conda_install "$cache/programs" "${missing[@]}"
  else
    debian_install "${missing[@]}"
  fi
}

# SQLite and the TLS library are compiled from C.
need_compilers() {
  have cargo || fail "install Rust first: https://rustup.rs"
  if on_macos; then
    xcode-select --print-path &> /dev/null || fail "install Apple's compilers first: xcode-select --install"
  else
    have cc || debian_install gcc libc6-dev
  fi
}

# Bubblewrap, and the tools that the tests run in it. Their environment has only the system's programs.
need_sandbox() {
  local PATH=/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin absent=()
  if on_macos; then
    have npm || brew_install node
    have gpg-agent || brew_install gnupg
    have pytest || brew_install pytest
    # The scripted commands are written for GNU's tools.
    brew list coreutils gnu-sed util-linux &> /dev/null || brew_install coreutils gnu-sed util-linux
    return
  fi
  have bwrap || absent+=(bubblewrap)
  have lsof || absent+=(lsof)
  have ps || absent+=(procps)
  have npm || absent+=(npm)
  have gpg-agent || absent+=(gnupg)
  have ssh-keygen || absent+=(openssh-client)
  /usr/bin/python3 -c 'import pytest' 2> /dev/null || absent+=(python3-pytest)
  ((${#absent[@]} == 0)) || debian_install "${absent[@]}"
}

# All that the black-box tests need. It keeps to bash 3.2, which is what a Mac has.
need_black_box() {
  local program missing=()
  need_compilers
  # The tests run in a clean environment, which sees only the system's programs.
  for program in curl git python3 tmux; do
    PATH=/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin have "$program" || missing+=("$program")
  done
  if on_macos; then
    ((${#missing[@]} == 0)) || brew_install "${missing[@]}"
  else
    compgen -G '/usr/lib/*/faketime/libfaketimeMT.so.1' > /dev/null || missing+=(libfaketime)
    ((${#missing[@]} == 0)) || debian_install "${missing[@]}"
  fi
  need_sandbox
  need_helix
  need_vscode
  need_npm tests/mcp
  need_npm tests/provider-types
}

# need_python FOLDER REQUIREMENTS_FILE: a virtual environment with those packages.
need_python() {
  local folder=$1 requirements=$2
  cmp -s "$requirements" "$folder/requirements.txt" && "$folder/bin/python" -c '' 2> /dev/null && return
  python3 -c 'import ensurepip, venv' 2> /dev/null || debian_install python3-venv
  say "Installing Python packages into $folder"
  python3 -m venv --clear "$folder"
  "$folder/bin/pip" install --quiet --disable-pip-version-check --requirement "$requirements"
  cp "$requirements" "$folder/requirements.txt"
}

# Runs a command with code-server, and the Node that comes with it, first on the PATH.
with_node() { PATH=$cache/code-server/bin:$PATH "$@"; }

# need_npm FOLDER: the packages in its lock file.
need_npm() {
  cmp -s "$1/package-lock.json" "$1/node_modules/.installed.json" && return
  say "Installing npm packages into $1"
  with_node npm --prefix "$1" ci --ignore-scripts --no-audit --no-fund --silent
  cp "$1/package-lock.json" "$1/node_modules/.installed.json"
}

# code-server is VS Code served to a browser.
need_vscode() {
  if [[ ! -x $cache/code-server/bin/code-server ]]; then
    have micromamba || fail "install micromamba first, for code-server: https://mamba.readthedocs.io"
    conda_install "$cache/code-server" code-server=4.114
  fi
  need_npm editors/vscode
}

need_release_checkers() {
  [[ -x $cache/release/bin/cargo-deny ]] && return
  have micromamba || fail "install micromamba first, for cargo-deny: https://mamba.readthedocs.io"
  conda_install "$cache/release" cargo-deny=0.19 actionlint=1.7
}

# The tests look for it here.
need_helix() {
  [[ -x $cache/helix/bin/hx ]] && return
  have micromamba || fail "install micromamba first, for Helix: https://mamba.readthedocs.io"
  conda_install "$cache/helix" helix=25.07
}

# Neovim with Lua's checkers, and the oldest Neovim that the plugin supports. That build allows
# versions of two libraries with which it cannot start.
need_neovim() {
  [[ -x $cache/neovim/bin/lua-language-server && -x $cache/neovim-oldest/bin/nvim ]] && return
  have micromamba || fail "install micromamba first, for Neovim: https://mamba.readthedocs.io"
  conda_install "$cache/neovim" nvim=0.12 stylua=2.5 selene=0.29 lua-language-server=3.17
  conda_install "$cache/neovim-oldest" nvim=0.10.0 unibilium=2.1.1 'libtree-sitter<0.25'
}

# dist makes a release's archives and installers. conda-forge does not have it, and a debug build is much sooner done.
dist_version=0.34.0
need_dist() {
  [[ $("$cache/dist/bin/dist" --version 2> /dev/null) == "cargo-dist $dist_version" ]] && return
  say "Building dist into $cache/dist"
  CARGO_PROFILE_DEV_DEBUG=false cargo install --locked --quiet --debug --root "$cache/dist" "cargo-dist@$dist_version"
}
