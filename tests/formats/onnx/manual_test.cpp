#include <gtest/gtest.h>

#include "base/environment.h"
#include "base/files.h"
#include "formats/onnx/reader.h"

namespace tapetum::test {
namespace {

std::string operator_list() {
  constexpr size_t kWidth = 100;
  std::string text;
  size_t line_start = 0;
  for (const std::string& name : onnx_operators()) {
    if (!text.empty()) text += ", ";
    if (text.size() - line_start + name.size() + 1 > kWidth) {
      text.back() = '\n';
      line_start = text.size();
    }
    text += name;
  }
  return text + ".\n";
}

TEST(OnnxManual, EndsWithTheOperatorsThatTheCodeHas) {
  constexpr std::string_view kMark =
      "TAPETUM_UPDATE_DOCS=1 scripts/test rewrites the rest. -->\n\n";
  const std::string manual = read_file(TAPETUM_ONNX_MANUAL, 1 << 20);
  ASSERT_NE(manual.find(kMark), std::string::npos);
  const size_t start = manual.find(kMark) + kMark.size();
  if (environment_flag("TAPETUM_UPDATE_DOCS")) {
    write_file_atomically(TAPETUM_ONNX_MANUAL, manual.substr(0, start) + operator_list());
    GTEST_SKIP() << "rewrote the list instead of checking it";
  }
  EXPECT_EQ(manual.substr(start), operator_list()) << "run TAPETUM_UPDATE_DOCS=1 scripts/test";
}

}  // namespace
}  // namespace tapetum::test
