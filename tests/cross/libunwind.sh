# The libunwind 1.8 part of ./run.
# shellcheck shell=bash disable=SC2154 # ./run sets the variables

step "libunwind 1.8: build"
prefix=$work/libunwind-1.8
if [ ! -e "$prefix/lib/pkgconfig/libunwind-generic.pc" ]; then
  if ! command -v micromamba >/dev/null; then
    echo "SKIPPED: libunwind 1.8 comes from conda-forge, and micromamba is not installed" >&2
    [ -z "${CONFIGURATION:-}" ] || fail "that is not expected in $CONFIGURATION"
    return
  fi
  micromamba create -q -y -p "$prefix" --override-channels -c conda-forge --no-deps libunwind=1.8
fi
newer=$work/with-libunwind-1.8
PKG_CONFIG_PATH=$prefix/lib/pkgconfig configure "$newer"
grep '^PROF_LIBUNWIND_VERSION:INTERNAL=1\.8' "$newer/CMakeCache.txt" ||
  fail "another libunwind was found"
if $is_short; then
  build "$newer" walker_test host-known_split-linked
else
  build "$newer" all
fi

step "libunwind 1.8: record and read"
log=$work/libunwind.log
rm -f "$work"/loader.*
record "$log" env LD_LIBRARY_PATH="$prefix/lib" LD_DEBUG=libs LD_DEBUG_OUTPUT="$work/loader" \
  "$newer/tests/hosts/programs/known_split-linked" 0.4
grep -h "calling init: $prefix/lib/libunwind-" "$work"/loader.* || fail "another one was loaded"
expect_stack "$log" '[^;[]*;[^;]*;worker;hot_known_split_50'

step "libunwind 1.8: tests"
chosen='unit/|hosts/|runtimes/(jit|perf_map)|integration/(record|process)'
if $is_short; then
  chosen=unit/walker
fi
LD_LIBRARY_PATH=$prefix/lib tests/support/run_ctest "$newer" -R "$chosen"
