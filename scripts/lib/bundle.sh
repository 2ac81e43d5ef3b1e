# shellcheck shell=bash disable=SC2034  # the scripts that source this use the variables
# For shipping a program with the libraries that it loads. AMVGPU_ARCH=arm64 takes the cross-compiled
# programs and libraries.

ARCH=${AMVGPU_ARCH:-$(dpkg --print-architecture)}
if [[ $ARCH == "$(dpkg --print-architecture)" ]]; then
  PROGRAMS=$BUILD SYSROOT='' STRIP=strip
  LDD=(ldd) DPKG_QUERY=(dpkg-query)
elif [[ $ARCH == arm64 ]]; then
  PROGRAMS=$BUILD/arm64 SYSROOT=$TOOLS/arm64-root STRIP=aarch64-linux-gnu-strip
  LDD=(qemu-aarch64-static -L "$SYSROOT" -E LD_TRACE_LOADED_OBJECTS=1)
  DPKG_QUERY=(dpkg-query --admindir "$SYSROOT/.dpkg")
else
  die "cannot build for $ARCH here; the only other architecture is arm64"
fi

# Their paths below $SYSROOT, with the loader's.
libraries_of() { "${LDD[@]}" "$1" | grep -o '[[:space:]]/[^ ]*' | cut -c2-; }

# add_notices FOLDER: copies there the licence of each Debian library that is named on the input.
add_notices() {
  local library package
  mkdir -p "$1"
  cp -rL /usr/share/common-licenses "$1"
  while read -r library; do echo "*/$(basename "$(realpath "$SYSROOT$library")")"; done | xargs "${DPKG_QUERY[@]}" --search |
    grep -v ^diversion | cut -d: -f1 | sort -u | while read -r package; do
    cp -L "$SYSROOT/usr/share/doc/$package/copyright" "$1/$package.txt"
    # shellcheck disable=SC2016  # fields of dpkg's
    "${DPKG_QUERY[@]}" --show --showformat '${Package}: Debian source ${source:Package} ${source:Version}\n' "$package" >>"$1/SOURCES"
  done
}
