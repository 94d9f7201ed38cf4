# The part of ./run that configures for platforms that libprof does not support.
# shellcheck shell=bash disable=SC2154 # ./run sets the variables

# expect_refusal NAME CMAKE_ARGUMENT...
expect_refusal() {
  local output
  rm -rf "$work/refused"
  if output=$(configure "$work/refused" -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY "${@:2}" 2>&1)
  then
    fail "$1 was not refused"
  fi
  tr -s ' \n' ' ' <<<"$output" | grep -o "libprof does not support $1" || fail "$output"
}

step "Other platforms are refused by name"
expect_refusal FreeBSD -DCMAKE_SYSTEM_NAME=FreeBSD
expect_refusal "the CPU type riscv64" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=riscv64
for_aarch64=(-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64
  -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc)
expect_refusal "32-bit programs" "${for_aarch64[@]}" -DCMAKE_C_FLAGS=-mabi=ilp32
expect_refusal "big-endian aarch64" "${for_aarch64[@]}" -DCMAKE_C_FLAGS=-mbig-endian
expect_refusal "a C library other than glibc" -DCMAKE_C_FLAGS=-nostdinc
