# The systems' files, and the builds that run on them. Each is made in $work when first needed.
# shellcheck shell=bash disable=SC2154 # ./run sets the variables

declare -A suites=([11]=bullseye [12]=bookworm [13]=trixie)
test_targets=(prof-program hosts_test accuracy_test platform_test wall_stacks_test walker_test
  ways_test)

# make_debian RELEASE ARCHITECTURE
make_debian() {
  tests/platforms/make_root "$work/debian-$1-$2" "${suites[$1]}" "$2" coreutils dash grep libc-bin \
    libcmocka0 libjemalloc2 libstdc++6 libunwind8 mount python3-minimal util-linux zlib1g
}

# make_libunwind RELEASE ARCHITECTURE
make_libunwind() {
  tests/platforms/make_root --alone "$work/libunwind-$1-$2" "${suites[$1]}" "$2" libunwind8
}

# make_kernel RELEASE ARCHITECTURE
make_kernel() {
  tests/platforms/make_root --alone "$work/kernel-$1-$2" "${suites[$1]}" "$2" \
    "?reverse-depends(?exact-name(linux-image-cloud-$2))"
}

# contained ROOT [BWRAP_OPTION...] COMMAND...
contained() {
  bwrap --bind "$1" / --proc /proc --dev /dev --perms 1777 --tmpfs /tmp --ro-bind "$PWD" "$PWD" \
    --bind "$work" "$work" --unshare-net --unshare-pid --die-with-parent --clearenv \
    --setenv PATH /usr/bin:/usr/sbin "${@:2}"
}

configuration=(-S . -G Ninja --log-level=ERROR -DPROF_STRICT=ON -DCMAKE_INSTALL_LIBDIR=lib
  -DCMAKE_C_FLAGS_RELWITHDEBINFO="-O2 -g1")

# With Debian 11's own tools: gcc 10, CMake 3.18, glibc 2.31 and libunwind 1.3.
build_debian-11() {
  local tools=$work/tools-11
  tests/platforms/make_root "$tools" bullseye amd64 cmake coreutils dash g++ libcmocka-dev \
    libjemalloc2 libunwind-dev mawk ninja-build pkg-config zlib1g-dev
  contained "$tools" cmake "${configuration[@]}" -B "$work/build-debian-11" \
    -DCMAKE_C_COMPILER=gcc -DCMAKE_CXX_COMPILER=g++ -DPROF_AWK=/usr/bin/mawk
  contained "$tools" ninja -C "$work/build-debian-11" -j "$jobs" "${test_targets[@]}"
}

# The oldest C library with the newest libunwind's headers. It has no tests of its own: its program
# and libraries are laid over those of the build above.
build_glibc-2.28() {
  local libc=$work/glibc-2.28 headers=$work/libunwind-13
  if ! command -v micromamba >/dev/null; then
    echo "glibc 2.28 comes from conda-forge; install micromamba, or name other systems" >&2
    exit 1
  fi
  # shellcheck disable=SC2086
  install_packages $BUILD_PACKAGES ninja-build
  [ -d "$libc/conda-meta" ] || micromamba create -q -y -p "$libc" --override-channels -c conda-forge \
    --no-deps sysroot_linux-64=2.28 kernel-headers_linux-64=4.18
  tests/platforms/make_root --alone "$headers" trixie amd64 libunwind-dev liblzma-dev
  local sysroot=$libc/x86_64-conda-linux-gnu/sysroot
  PKG_CONFIG_LIBDIR=$headers/usr/lib/x86_64-linux-gnu/pkgconfig PKG_CONFIG_SYSROOT_DIR=$headers \
    cmake "${configuration[@]}" -B "$work/build-glibc-2.28" -DBUILD_TESTING=OFF \
    -DCMAKE_SYSROOT="$sysroot" -DCMAKE_C_FLAGS="-B$sysroot/usr/lib64" \
    -DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY
  ninja -C "$work/build-glibc-2.28" -j "$jobs" prof-program prof-reader
}

# For Debian 12, with signed return addresses.
build_aarch64() {
  # shellcheck disable=SC2086
  install_packages $BUILD_PACKAGES $CROSS_PACKAGES
  export PROF_SYSROOT=$work/sysroot-arm64
  tests/cross/make_sysroot "$PROF_SYSROOT"
  cmake "${configuration[@]}" -B "$work/build-aarch64" --toolchain "$PWD/tests/cross/aarch64.cmake" \
    -DCMAKE_C_FLAGS=-mbranch-protection=standard -DCMAKE_CXX_FLAGS=-mbranch-protection=standard
  ninja -C "$work/build-aarch64" -j "$jobs" "${test_targets[@]}"
}

declare -A is_built

# need_build NAME
need_build() {
  [ -z "${is_built[$1]:-}" ] || return 0
  [ "$1" != glibc-2.28 ] || need_build debian-11
  step "Build: $1"
  "build_$1" | sed '/^\[[0-9]*\/[0-9]*\]\|^-- \|^ninja: Entering/d'
  is_built[$1]=1
}
