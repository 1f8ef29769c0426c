#include "cli/parser/options.h"

#include <fmt/format.h>

namespace tapetum::cli {

std::string refuse_lost_value(const std::string& value) {
  if (value.starts_with("--")) return fmt::format("a value is missing before {}", value);
  return value.empty() ? "the value is empty" : "";
}

CLI::Option* add_parsed(CLI::App& command, const std::string& name, const std::string& placeholder,
                        const std::function<void(const std::string&)>& parse,
                        const std::string& help) {
  return command.add_option_function<std::string>(name, parse, help)->type_name(placeholder);
}

void add_switch(CLI::App& command, const std::string& name, bool& target, const std::string& help) {
  const auto turn_off = [&target] { target = false; };
  command.add_flag_callback("--no-" + name, turn_off, help);
  command.add_flag("--" + name)->group("");
}

void add_flags(CLI::App& command, const std::string& group, const std::vector<Flag>& flags) {
  command.option_defaults()->group(group);
  for (const Flag& flag : flags) {
    if (flag.placeholder.empty()) {
      command.add_flag_callback(
          flag.name, [take = flag.take] { take(""); }, flag.help);
    } else {
      CLI::Option* option = add_parsed(command, flag.name, flag.placeholder, flag.take, flag.help);
      option->check(refuse_lost_value)->trigger_on_parse(flag.repeats);
    }
  }
}

}  // namespace tapetum::cli
