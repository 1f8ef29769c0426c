#pragma once

#include <memory>

#include "cli/commands.h"
#include "cli/parser/options.h"

namespace tapetum::cli {

/// What all commands share: CLI11's tree, the common flags, and where those leave their values.
class Parser {
 public:
  explicit Parser(Console& output) : console(output) { common.model.observer = output.observer(); }

  /// A command's own arguments, which last as long as the parser.
  template <class Arguments>
  Arguments& hold() {
    const auto arguments = std::make_shared<Arguments>();
    held_.push_back(arguments);
    return *arguments;
  }

  CLI::App& add_command(const std::string& name, const std::string& job, const char* footer);
  void add_model_flags(CLI::App& command, const std::string& names, const std::string& help);
  void add_engine_flags(CLI::App& command);
  void add_session_flags(CLI::App& command);
  void add_output_flags(CLI::App& command, const std::string& help = "Save the report as JSON");
  /// The output flags, with winml's spelling of --json.
  void add_report_flags(CLI::App& command);

  Console& console;
  CLI::App app{"Tapetum runs perception models, fast.", "tapetum"};
  CommonArguments common;
  ExitCode code = kDone;

 private:
  void add_hub_flags(CLI::App& command);
  /// For the commands that also take a model as its graphs.
  void add_composite_flags(CLI::App& command);

  std::vector<std::shared_ptr<void>> held_;
};

void add_prompt_flags(CLI::App& command, PromptArguments& prompts);

/// The commands that run a model on users' data.
void add_task_commands(Parser& parser);
/// Those that build, measure and examine a model.
void add_toolchain_commands(Parser& parser);
struct ServeArguments;
/// Those that deploy one. `serve` leaves its arguments in `serving`.
void add_deployment_commands(Parser& parser, ServeArguments& serving);

}  // namespace tapetum::cli
