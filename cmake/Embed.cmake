# cmake -DROOT=folder -DFILES=paths -DOUTPUT=source -P Embed.cmake
# Writes the definition of embedded_file() in src/server/embedded.h.

set(source "#include \"server/embedded.h\"\n\n")
string(APPEND source
       "std::optional<std::string_view> tapetum::server::embedded_file(std::string_view path) {\n")
foreach(file IN LISTS FILES)
  file(RELATIVE_PATH name ${ROOT} ${file})
  file(SIZE ${file} size)
  file(READ ${file} digits HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${digits}")
  string(APPEND source "  if (path == \"${name}\") return std::string_view(\"${bytes}\", ${size});\n")
endforeach()
file(WRITE ${OUTPUT} "${source}  return std::nullopt;\n}\n")
