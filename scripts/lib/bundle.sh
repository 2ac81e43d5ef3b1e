# shellcheck shell=bash
# For shipping a program with the libraries that it loads.

# Their paths, with the loader's.
libraries_of() { ldd "$1" | grep -o '[[:space:]]/[^ ]*' | cut -c2-; }

# add_notices FOLDER: copies there the licence of each Debian library that is named on the input.
add_notices() {
  local library package
  mkdir -p "$1"
  cp -rL /usr/share/common-licenses "$1"
  while read -r library; do echo "*/$(basename "$(realpath "$library")")"; done | xargs dpkg-query --search |
    grep -v ^diversion | cut -d: -f1 | sort -u | while read -r package; do
    cp -L "/usr/share/doc/$package/copyright" "$1/$package.txt"
    dpkg-query --show --showformat '${Package}: Debian source ${source:Package} ${source:Version}\n' "$package" >>"$1/SOURCES"
  done
}
