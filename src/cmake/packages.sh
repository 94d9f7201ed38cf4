# The Debian packages that libprof needs, and a way to install the missing ones.
# examples/run, tests/run and .ci/run read this file.
# shellcheck shell=sh disable=SC2034

BUILD_PACKAGES="
  build-essential
  cmake
  pkg-config
  libunwind-dev
  libdw-dev
  libelf-dev
  zlib1g-dev
  libzstd-dev
  libiberty-dev
  libncurses-dev
  libmicrohttpd-dev
"

EXAMPLE_PACKAGES="
  libsqlite3-dev
  liblua5.4-dev
"

TEST_PACKAGES="
  libcmocka-dev
  sqlite3
  python3
  python3-dev
  python3-numpy
  clang
  lld
  mold
  llvm
  xz-utils
  zstd
  jq
  curl
  libdebuginfod1
  libjemalloc2
  libmimalloc2.0
  libtcmalloc-minimal4
  gdb
  strace
  tmux
  spin
  chromium
  golang-go
  musl-tools
  qemu-user
  libclang-rt-dev
  valgrind
  git
  dpkg-dev
  file
  mandoc
"

REAL_PACKAGES="
  python3
  postgresql
  nginx
  redis-server
  apache2-utils
  golang-go
"

CROSS_PACKAGES="
  gcc-aarch64-linux-gnu
  g++-aarch64-linux-gnu
  qemu-user
  libcmocka-dev
  clang
  clang-tidy
  ninja-build
  git
"

PLATFORM_PACKAGES="
  bubblewrap
  runsc
  debian-archive-keyring
  libcmocka0
  libjemalloc2
  libunwind8
  python3
"

GUEST_PACKAGES="
  qemu-system-x86
  qemu-system-arm
  cpio
"

LINT_PACKAGES="
  clang-format
  clang-tidy
  ninja-build
  git
  libclang-rt-dev
  shellcheck
  pyflakes3
"

# install_packages NAME...
install_packages() {
  if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
    echo "This is not Debian, so nothing is installed. If the build fails, install your" >&2
    echo "distribution's equivalents of:" "$@" >&2
    return 0
  fi

  missing=""
  for package in "$@"; do
    if ! dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed'; then
      missing="$missing $package"
    fi
  done
  [ -n "$missing" ] || return 0

  as_root=""
  if [ "$(id -u)" != 0 ]; then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing, and there is no sudo. As root, run: apt-get install$missing" >&2
      return 1
    fi
    as_root=sudo
  fi
  echo "Installing missing packages${as_root:+ with sudo}:$missing" >&2
  $as_root apt-get update -qq
  # shellcheck disable=SC2086
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
}

# What tests/real needs. Compilers and runtimes from elsewhere will do.
install_real_packages() {
  # shellcheck disable=SC2086
  install_packages $BUILD_PACKAGES $REAL_PACKAGES
  command -v javac >/dev/null || install_packages default-jdk-headless
  command -v node >/dev/null || install_packages nodejs
  command -v rustc >/dev/null || install_packages rustc
}
