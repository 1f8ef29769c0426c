#pragma once

#include <string>
#include <string_view>
#include <vector>

/// The manual page and shell completion, made from the parser's own tables so that they keep up.
namespace tapetum::cli {

struct FlagReference {
  /// With their dashes. None for an operand.
  std::vector<std::string> names;
  /// Stands for its value; empty if it takes none.
  std::string placeholder;
  std::string help;
};

struct CommandReference {
  std::string name;
  std::string job;
  /// Prose, and examples on indented lines.
  std::string notes;
  /// What it takes without a flag, if anything.
  std::string operand;
  std::vector<FlagReference> flags;
  std::vector<CommandReference> commands;
};

/// `kind` is "man", "bash", "zsh" or "fish". Throws InputError otherwise.
std::string generate_reference(std::string_view kind, const CommandReference& program);

}  // namespace tapetum::cli
