#pragma once

#include <CLI/CLI.hpp>

#include "cli/flag.h"
#include "cli/numbers.h"

namespace tapetum::cli {

/// An unset shell variable leaves an empty value, or the next flag in its place. Neither may pass
/// for the default or for a file's name.
std::string refuse_lost_value(const std::string& value);

template <class Target>
CLI::Option* add_text(CLI::App& command, const std::string& names, const std::string& placeholder,
                      Target& target, const std::string& help) {
  CLI::Option* option = command.add_option(names, target, help);
  // Each use of a repeated flag takes one value, so that file names may follow it.
  if (option->nonpositional()) option->allow_extra_args(false);
  return option->type_name(placeholder)->check(refuse_lost_value);
}

CLI::Option* add_parsed(CLI::App& command, const std::string& name, const std::string& placeholder,
                        const std::function<void(const std::string&)>& parse,
                        const std::string& help);

template <class Target>
CLI::Option* add_integer(CLI::App& command, const std::string& name, Target& target,
                         const std::string& help) {
  const auto parse = [name, &target](const std::string& text) {
    target = parse_integer(name, text);
  };
  return add_parsed(command, name, "N", parse, help);
}

/// --no-NAME, for something that is on by default. --NAME is accepted too.
void add_switch(CLI::App& command, const std::string& name, bool& target, const std::string& help);

void add_flags(CLI::App& command, const std::string& group, const std::vector<Flag>& flags);

}  // namespace tapetum::cli
