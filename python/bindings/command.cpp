#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/text.h"
#include "bindings/arrays.h"
#include "bindings/module.h"
#include "cli/process.h"
#include "toolchain/datasets/parquet.h"

namespace tapetum::python {
namespace {

/// Whatever pyarrow raises is a fault of the file.
template <class Read>
auto ask_python(const std::filesystem::path& file, const Read& read) {
  const nb::gil_scoped_acquire gil;
  try {
    return read();
  } catch (const nb::python_error& error) {
    fail<InputError>("cannot read {}: {}", quote(file.native()),
                     printable(trim(nb::str(error.value()).c_str())));
  }
}

ParquetReader lent_by(nb::handle parquet) {
  const auto summarise = [parquet](const std::filesystem::path& file) {
    return ask_python(file, [&] {
      auto [rows, columns] =
          nb::cast<std::pair<int64_t, std::vector<std::string>>>(parquet.attr("summarise")(file));
      return ParquetSummary{rows, std::move(columns)};
    });
  };
  const auto picture = [parquet](const std::filesystem::path& file, const std::string& column,
                                 int64_t row) {
    return ask_python(file, [&] {
      const auto bytes = nb::cast<nb::bytes>(parquet.attr("picture")(file, column, row));
      return std::string(bytes.c_str(), bytes.size());
    });
  };
  return {summarise, picture};
}

/// The arguments are taken as paths because they need not be UTF-8.
int run_command(const std::vector<std::filesystem::path>& arguments, nb::handle parquet) {
  if (!parquet.is_none()) set_parquet_reader(lent_by(parquet));
  const nb::gil_scoped_release released;
  const int code = cli::run_process({arguments.begin(), arguments.end()});
  set_parquet_reader({});
  return code;
}

}  // namespace

void bind_command(nb::module_& module) {
  module.def("run_command", run_command, nb::arg(), nb::arg().none());
}

}  // namespace tapetum::python
