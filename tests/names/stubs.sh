#!/bin/sh
# stubs.sh CC OBJDUMP FUNCTION_NAMES...
# Each instruction of each PLT stub has the name that objdump gives it, and no other code has one.
set -eu
cc=$1 objdump=$2
shift 2
function_names=$*
source=$(dirname "$0")/programs/calls_stubs.c
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

echo 'void called(void) {} void called_and_pointed_to(void) {} void called_without_stub(void) {}' \
  >"$work/callees.c"
"$cc" -shared -fPIC "$work/callees.c" -o "$work/libcallees.so"

# Gives "ADDRESS NAME" for all but padding. mold has symbols of its own, such as f$plt.
list_instructions() {
  "$objdump" -d --no-show-raw-insn "$work/a" | awk '
    /^[0-9a-f]+ </ {
      name = substr($2, 2, length($2) - 3)
      sub(/[$]plt(got)?$/, "@plt", name)
      if (name ~ /^[*]ABS[*].*@plt$/ || name == ".iplt") name = "indirect@plt"
      if (name !~ /@plt$/) name = "-"
    }
    /^ *[0-9a-f]+:\t/ && $2 !~ /nop|xchg|int3/ { print substr($1, 1, length($1) - 1), name }'
}

name_stubs() {
  cut -d' ' -f1 "$work/listed" | $function_names "$work/a" | sed '/@plt$/!s/ .*/ -/'
}

# check FLAG...
check() {
  echo "$@"
  "$cc" -O2 -fPIC "$source" -o "$work/a" -L"$work" -lcallees "$@" 2>"$work/errors" ||
    { cat "$work/errors" && exit 1; }
  list_instructions >"$work/listed"
  grep -q ' called@plt' "$work/listed"
  name_stubs | diff "$work/listed" -

  # Stripping takes only the name of the indirect function.
  "$("$cc" -print-prog-name=strip)" "$work/a"
  name_stubs >"$work/stripped"
  sed 's/indirect@plt/-/' "$work/listed" | diff - "$work/stripped"
}

check -pie
check -no-pie
check -Wl,-z,now
case $("$cc" -dumpmachine) in
  aarch64*)
    check -no-pie -Wl,-z,force-bti
    check -Wl,-z,pac-plt
    ;;
  *)
    if ! command -v ld.lld >/dev/null || ! command -v ld.mold >/dev/null; then
      echo "SKIPPED: this needs lld and mold"
      exit 77
    fi
    check -fcf-protection -Wl,-z,ibtplt
    check -fuse-ld=lld
    check -fuse-ld=mold
    ;;
esac

echo "The C library's indirect functions, in a static program"
"$cc" -O2 -static "$source" "$work/callees.c" -o "$work/a"
"$objdump" -d -j .plt "$work/a" | sed -n 's/^ *\([0-9a-f]*\):.*/\1/p' >"$work/listed"
name_stubs | grep -c ' strlen@plt'
