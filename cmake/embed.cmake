# cmake -D FOLDER=... -D NAMES=... -P embed.cmake: writes each file as a C++ string, to NAME.inc.
foreach(name ${NAMES})
  file(READ ${FOLDER}/${name} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${bytes}")
  file(WRITE ${FOLDER}/${name}.inc "\"${escaped}\"\n")
endforeach()
