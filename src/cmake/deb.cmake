# `cpack` in the build directory makes one Debian package of all that is installed.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The libprof project" CACHE STRING "The Debian package's Maintainer")
set(CPACK_PACKAGE_DESCRIPTION
    "The recording and reading libraries, shared and static, their headers,\nand the prof program.")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
string(REPLACE x86_64 amd64 CPACK_DEBIAN_PACKAGE_ARCHITECTURE ${PROF_CPU})
string(REPLACE aarch64 arm64 CPACK_DEBIAN_PACKAGE_ARCHITECTURE ${CPACK_DEBIAN_PACKAGE_ARCHITECTURE})
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# It is loaded at run time, where dpkg-shlibdeps cannot see it.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libunwind8)
# For linking the reader statically.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libdw-dev, libelf-dev, libiberty-dev, libzstd-dev, zlib1g-dev")
include(CPack)
