# The aarch64 part of ./run.
# shellcheck shell=bash disable=SC2154 # ./run sets the variables

step "aarch64: build, with signed return addresses"
export PROF_SYSROOT=$work/sysroot
tests/cross/make_sysroot "$PROF_SYSROOT"
arm=$work/aarch64
hosts=$arm/tests/hosts/programs
configure "$arm" --toolchain "$PWD/tests/cross/aarch64.cmake" \
  -DCMAKE_C_FLAGS=-mbranch-protection=standard -DCMAKE_CXX_FLAGS=-mbranch-protection=standard
if $is_short; then
  build "$arm" walker_test function_names host-known_split-linked
else
  build "$arm" all
fi

# A CPU with pointer authentication and 64 KB pages, and one with neither. With such pages and SVE,
# qemu 7.2 crashes on a plain memcpy.
new_cpu=(qemu-aarch64 -L "$PROF_SYSROOT" -cpu "max,pauth-impdef=on,sve=off" -p 65536)
old_cpu=(qemu-aarch64 -L "$PROF_SYSROOT" -cpu cortex-a72)
log=$work/aarch64.log

step "aarch64: the walker against libgcc's"
"${new_cpu[@]}" "$arm/tests/walker_test"

step "aarch64: the names of PLT stubs"
tests/names/stubs.sh aarch64-linux-gnu-gcc aarch64-linux-gnu-objdump "${old_cpu[@]}" \
  "$arm/tests/function_names"

step "aarch64: record there, read here"
record "$log" "${new_cpu[@]}" "$hosts/known_split-linked" 0.4
expect_stack "$log" 'libc[^;]*;libc[^;]*;worker;hot_known_split_50'
expect_no_stack "$log" '\[truncated\].*hot_known_split.*'

step "aarch64: clang's warnings and clang-tidy, on the files that only it builds"
git ls-files -z '*aarch64*.c' src/record/unwind/quick_walk.c |
  xargs -0 -n 1 -P "$jobs" clang-tidy -p "$arm" --quiet \
  --checks='clang-diagnostic-*' 2> >(grep -v 'warnings\? generated' >&2)

if $is_short; then
  return
fi

step "aarch64: the recording library with clang"
configure "$work/aarch64-clang" --toolchain "$PWD/tests/cross/aarch64.cmake" -DCMAKE_C_COMPILER=clang \
  -DCMAKE_C_FLAGS=-mbranch-protection=pac-ret+leaf+b-key
build "$work/aarch64-clang" host-known_split-linked
record "$log" "${new_cpu[@]}" "$work/aarch64-clang/tests/hosts/programs/known_split-linked" 0.4
expect_stack "$log" 'libc[^;]*;libc[^;]*;worker;hot_known_split_50'

step "aarch64: a log reads the same on both CPU types"
native_log=$work/native.log
rm -f "$native_log"
# shellcheck disable=SC2016
"$PROF" record -o "$native_log" -- sh -c 'for i in $(seq 100000); do :; done'
expect_stack "$native_log" '.*__libc_start_main.*'
for each in "$log" "$native_log" tests/golden/*.log; do
  "$PROF" dump "$each" >"$work/dump.native"
  "${old_cpu[@]}" "$arm/bin/prof" dump "$each" >"$work/dump.aarch64"
  cmp "$work/dump.native" "$work/dump.aarch64"
done

step "aarch64: the walker on a CPU that signs nothing"
"${old_cpu[@]}" "$arm/tests/walker_test"

step "aarch64: the tests that start no other program and need no real kernel"
for test in format base rules weigher ring text filter recordings reader_memory perf_map jit; do
  TEST_IS_EMULATED=1 "${new_cpu[@]}" "$arm/tests/${test}_test"
done

step "aarch64: code with no unwind data"
record "$log" "${new_cpu[@]}" "$hosts/bad_unwind_data-linked" 1
expect_stack "$log" '_start;.*;main;call_spinner;hot_no_data'
expect_stack "$log" '_start;.*;main;call_spinner;hot_no_data_no_frame'
expect_stack "$log" '_start;.*;main;call_spinner;hot_frame_pointer'
expect_no_stack "$log" '\[lost\]'
expect_no_stack "$log" '.*(never_a_caller|main;hot_|(hot_own_caller;){2}).*'

step "aarch64: lazy binding, whose unwind data is wrong"
record "$log" "${new_cpu[@]}" -E LD_BIND_NOT=1 "$hosts/vdso_calls-linked" 1
expect_stack "$log" '_start;.*;main;hot_vdso_calls;ld-linux[^;]*;ld-linux.*'
expect_no_stack "$log" '\[truncated\].*;ld-linux[^;]*;ld-linux.*'
