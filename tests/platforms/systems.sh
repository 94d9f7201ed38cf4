# The ways to run ./checks on another system. Each prints what that printed.
# shellcheck shell=bash disable=SC2154 # ./run sets the variables

# in_container RELEASE BUILD: another Debian, on this machine's kernel.
in_container() {
  local tests=$work/build-debian-11 product=$work/build-$2
  make_debian "$1" amd64
  contained "$work/debian-$1-amd64" --ro-bind "$product/bin" "$tests/bin" \
    --ro-bind "$product/lib" "$tests/lib" tests/platforms/checks "$tests" "${checks[@]}"
}

# in_gvisor BUILD: this machine's files.
in_gvisor() {
  # It would write a file from the start for each descriptor, so it gets a pipe.
  runsc --rootless --network=none "do" tests/platforms/checks "$work/build-$1" "${checks[@]}" 2>&1 |
    cat
}

# in_guest ARCHITECTURE KERNEL_RELEASE RELEASE BUILD: a kernel, with all its files in memory.
# libunwind comes from the kernel's release.
in_guest() {
  local architecture=$1 kernel=$work/kernel-$2-$1 root=$work/debian-$3-$1 build=$work/build-$4
  local own=$work/guest-$2-$1 machine
  make_kernel "$2" "$architecture"
  make_libunwind "$2" "$architecture"
  make_debian "$3" "$architecture"

  rm -rf "$own"
  mkdir -p "$own/scratch" "$own$build"
  cp -a tests/platforms/checks "$work/libunwind-$2-$1/usr" "$own"
  (cd "$build" && cp -a --parents bin lib tests/{*_test,unfit,hosts/{hosts_test,programs}} \
    tests/live/{*_test,blocking-*,patient} tests/platforms/ways_test "$own$build")
  cat >"$own/init" <<END
#!/bin/sh
export PATH=/usr/bin:/usr/sbin TMPDIR=/scratch TEST_IS_EMULATED=1
mount -t proc proc /proc && mount -t devtmpfs dev /dev && chmod 1777 /tmp /scratch
/checks ${build@Q} ${checks[*]@Q}
END
  chmod +x "$own/init"
  for folder in "$root" "$own"; do
    (cd "$folder" && find . | cpio --quiet -o -H newc -R 0:0)
  done >"$own.cpio"

  # Debian's kernels refuse perf events to ordinary users unless told otherwise.
  local options="quiet panic=-1 sysctl.kernel.perf_event_paranoid=2"
  case $architecture in
    amd64) machine=(qemu-system-x86_64 -append "console=ttyS0 $options") ;;
    arm64) machine=(qemu-system-aarch64 -append "console=ttyAMA0 $options" -machine virt
      -cpu "max,pauth-impdef=on,sve=off") ;;
  esac
  # The guest's clock counts instructions, so it ignores this machine's load. The end of init is a
  # panic, which ends qemu.
  "${machine[@]}" -accel tcg -icount shift=2,sleep=off -m 1024 -nic none -nodefaults \
    -display none -serial stdio -no-reboot -kernel "$kernel"/boot/vmlinuz-* \
    -initrd "$own.cpio" </dev/null | sed -u 's/\r$//; /^No more checks/q'
  rm -r "$own" "$own.cpio"
}
