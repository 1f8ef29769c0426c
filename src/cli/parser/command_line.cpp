#include "cli/parser/command_line.h"

#include "base/text.h"
#include "base/version.h"
#include "cli/bundles/launch.h"
#include "cli/model_arguments.h"
#include "cli/parser/parser.h"
#include "cli/reference.h"
#include "cli/serve.h"

namespace tapetum::cli {
namespace {

constexpr const char* kOverview = R"(Examples:
  tapetum segment photo.jpg --point 220,150 -o mask.png
  tapetum segment --help

Exit codes: 0 done, 1 failed, 2 bad usage or input, 3 model not loaded, 4 inference failed.)";

/// CLI11's complaint, reworded where it is obscure.
std::string explain(const CLI::ParseError& error) {
  std::string message = printable(error.what());
  if (error.get_name() != "ArgumentMismatch") return message;
  const std::string flag = message.substr(0, message.find(':'));
  if (message.ends_with("missing")) return flag + " needs a value";
  const bool repeated = to_lower(message).find("at most") != std::string::npos;
  return repeated ? flag + " is given more than once" : message;
}

/// CLI11 takes the arguments last first. This also mends `--point 220, 150`, which a shell splits.
std::vector<std::string> prepared(const std::vector<std::string>& arguments) {
  std::vector<std::string> words;
  for (const std::string& argument : arguments) {
    const size_t count = words.size();
    const bool in_numbers = count >= 2 && words.back().ends_with(',') &&
                            (words[count - 2] == "--point" || words[count - 2] == "--box");
    if (in_numbers && !parse_numbers(argument + (argument.ends_with(',') ? "0" : "")).empty()) {
      words.back() += argument;
    } else {
      words.push_back(argument);
    }
  }
  return {words.rbegin(), words.rend()};
}

/// What --help says of `command`.
CommandReference reference_to(const CLI::App& command) {
  CommandReference reference{command.get_name(), command.get_description(), command.get_footer()};
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_group().empty()) continue;
    FlagReference flag{.help = option->get_description()};
    if (option->get_positional()) reference.operand = option->get_name(true);
    for (const std::string& name : option->get_snames()) flag.names.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) flag.names.push_back("--" + name);
    if (option->get_items_expected_max() > 0) flag.placeholder = option->get_type_name();
    if (option->get_positional() && flag.names.empty()) flag.placeholder = reference.operand;
    reference.flags.push_back(flag);
  }
  for (const CLI::App* inner : command.get_subcommands([](const CLI::App*) { return true; })) {
    reference.commands.push_back(reference_to(*inner));
  }
  return reference;
}

class CommandLine {
 public:
  explicit CommandLine(Console& console) : parser_(console) {
    app_.set_help_flag("-h,--help", "Show this help");
    app_.set_version_flag("--version", fmt::format("tapetum {}", version()));
    add_text(app_, "--generate", "KIND", generate_,
             "Print the manual page (man), or completion for bash, zsh or fish");
    app_.require_subcommand(0, 1);
    app_.get_formatter()->column_width(32);
    app_.get_formatter()->label("SUBCOMMAND", "COMMAND");
    add_task_commands(parser_);
    add_toolchain_commands(parser_);
    add_deployment_commands(parser_, serve_);
    app_.footer(kOverview);
  }

  ExitCode run(const std::vector<std::string>& arguments) {
    try {
      // The chosen command runs once all the arguments are accepted.
      app_.parse(prepared(arguments));
    } catch (const CLI::CallForVersion& request) {
      parser_.console.print(fmt::format("{}\n", request.what()));
      return kDone;
    } catch (const CLI::CallForHelp&) {
      parser_.console.print(app_.help());
      return kDone;
    } catch (const CLI::ParseError& error) {
      refuse(error);
    }
    if (!generate_.empty()) {
      parser_.console.print(generate_reference(generate_, reference_to(app_)));
    } else if (app_.get_subcommands().empty()) {
      refuse_command("say what to do");
    }
    return parser_.code;
  }

  ServeRequest parse_serve(std::vector<std::string> flags) {
    app_.get_subcommand("serve")->callback([] {});
    flags.insert(flags.begin(), "serve");
    run(flags);
    return {serve_, parser_.common};
  }

 private:
  [[noreturn]] void refuse_command(const std::string& problem) {
    std::vector<std::string> names;
    for (const CLI::App* command : app_.get_subcommands([](CLI::App*) { return true; })) {
      names.push_back(command->get_name());
    }
    fail<InputError>("{}; the commands are {}; see 'tapetum --help'", problem, join(names));
  }

  [[noreturn]] void refuse(const CLI::ParseError& error) {
    const std::vector<std::string> extras = app_.remaining(true);
    const std::string problem =
        extras.empty() ? explain(error) : "unexpected argument " + quote(extras.front());
    if (app_.get_subcommands().empty()) refuse_command(problem);
    fail<InputError>("{}; see 'tapetum {} --help'", problem,
                     app_.get_subcommands().front()->get_name());
  }

  Parser parser_;
  CLI::App& app_ = parser_.app;
  ServeArguments serve_;
  std::string generate_;
};

}  // namespace

ServeRequest parse_hosted_serve(const std::vector<std::string>& flags, Console& console) {
  ServeRequest request = resolve_subject(CommandLine(console).parse_serve(flags));
  if (request.arguments.named.empty()) take_launch_variables(request.common.model);
  resolve_placement(request.common.model.session);
  return request;
}

ExitCode run(const std::vector<std::string>& arguments, const Streams& streams) {
  Console console(streams);
  const auto report = [&](ExitCode code, std::string_view message) {
    console.error(message);
    return code;
  };
  try {
    return CommandLine(console).run(arguments);
  } catch (const Cancelled&) {
    return report(kInterrupted, "interrupted");
  } catch (const InputError& error) {
    return report(kBadInput, error.what());
  } catch (const ModelError& error) {
    return report(kModelNotLoaded, error.what());
  } catch (const InferenceError& error) {
    return report(kInferenceFailed, error.what());
  } catch (const Error& error) {
    return report(kFailed, error.what());
  } catch (const std::bad_alloc&) {
    return report(kFailed, "there is not enough memory; try a smaller image or fewer prompts");
  } catch (const std::exception& error) {
    return report(kFailed, printable(error.what()));
  }
}

}  // namespace tapetum::cli
