#include "cli/console.h"

#include <gmock/gmock.h>

#include <sstream>

#include "support/sandbox.h"

namespace tapetum::test {
namespace {

class Console : public testing::Test {
 protected:
  cli::Console open(int terminal_columns) { return cli::Console({out, err, terminal_columns}); }

  ScopedVariable term{"TERM", "xterm"};
  ScopedVariable colour{"NO_COLOR", std::nullopt};
  std::ostringstream out;
  std::ostringstream err;
};

TEST_F(Console, GivesALogPlainLinesAndFewOfThem) {
  cli::Console console = open(0);
  console.status("Working");
  for (int done = 0; done <= 1000; ++done) console.progress("weights", done, 1000);
  EXPECT_EQ(err.str(), "Downloading   0% of 1000 B weights\nDownloading 100% of 1000 B weights\n");
  EXPECT_EQ(out.str(), "");
}

TEST_F(Console, FitsTheBarToTheTerminalAndClearsItForAMessage) {
  cli::Console console = open(46);
  console.progress("model.safetensors", 50, 100);
  console.error("lost");
  EXPECT_EQ(err.str(),
            "\r[============            ]  50% of 100 B mode\033[K"
            "\r\033[K\033[1;31merror:\033[0m lost\n");
}

TEST_F(Console, HonoursNoColor) {
  const ScopedVariable no_colour("NO_COLOR", "1");
  open(80).warn("careful");
  EXPECT_EQ(err.str(), "warning: careful\n");
}

TEST_F(Console, WhenQuietShowsOnlyErrors) {
  cli::Console console = open(80);
  console.set_quiet();
  console.disable_colour();
  console.status("Working");
  console.progress("weights", 1, 1);
  console.warn("careful");
  console.error("lost");
  EXPECT_EQ(err.str(), "error: lost\n");
}

}  // namespace
}  // namespace tapetum::test
