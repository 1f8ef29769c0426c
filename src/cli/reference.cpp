#include "cli/reference.h"

#include <map>
#include <sstream>

#include "base/error.h"
#include "base/text.h"
#include "base/version.h"

namespace tapetum::cli {
namespace {

std::string respelled(std::string_view text, const std::map<char, std::string_view>& spellings) {
  std::string result;
  for (const char c : text) {
    const auto found = spellings.find(c);
    result += found == spellings.end() ? std::string_view(&c, 1) : found->second;
  }
  return result;
}

/// Plain hyphens and quotes, so that what is copied from the page runs.
std::string roff(std::string_view text) {
  return (text.starts_with('.') ? "\\&" : "") +
         respelled(text, {{'\\', "\\e"}, {'-', "\\-"}, {'\'', "\\(aq"}, {'~', "\\(ti"}});
}

std::string man_flags(const CommandReference& command) {
  std::string text;
  for (const auto& [names, placeholder, help] : command.flags) {
    text +=
        fmt::format(".TP\n\\fB{}\\fR{}\\fI{}\\fR\n{}\n", roff(join(names)),
                    names.empty() || placeholder.empty() ? "" : " ", roff(placeholder), roff(help));
  }
  return text;
}

std::string man_notes(const CommandReference& command) {
  std::string text;
  std::istringstream lines(command.notes);
  bool opens_paragraph = true;
  for (std::string line; std::getline(lines, line); opens_paragraph = line.empty()) {
    if (line.empty()) continue;
    if (opens_paragraph) text += ".PP\n";
    text += line.starts_with(' ') ? fmt::format(".RS 2\n{}\n.RE\n", roff(trim(line)))
                                  : roff(line) + '\n';
  }
  return text;
}

std::string man_page(const CommandReference& program) {
  std::string text =
      fmt::format(R"(.TH TAPETUM 1 "" "tapetum {}" "User Commands"
.nh
.ad l
.SH NAME
tapetum \- run perception models
.SH SYNOPSIS
\fBtapetum\fR \fICOMMAND\fR [\fIOPTIONS\fR]
.SH DESCRIPTION
{}
Results go to standard output; progress, warnings and errors to standard error.
{}.SH OPTIONS
{}.SH COMMANDS
)",
                  version(), roff(program.job), man_notes(program), man_flags(program));
  for (const CommandReference& command : program.commands) {
    text += fmt::format(".SS tapetum {} [OPTIONS] {}\n{}.\n{}{}", command.name, command.operand,
                        roff(command.job), man_flags(command), man_notes(command));
  }
  return text + R"(.SH ENVIRONMENT
.TP
.B TAPETUM_DEVICE
The default for \-\-device.
.TP
.B TAPETUM_ONNXRUNTIME
Where ONNX Runtime and its plug-in providers are: files and folders, separated by colons.
.TP
.B TAPETUM_ISA
Forces an instruction set; \fBtapetum sys\fR lists them.
.TP
.BR HF_HOME ", " HF_HUB_CACHE ", " HF_TOKEN ", " HF_ENDPOINT ", " HF_HUB_OFFLINE
Where models are cached and fetched from, as for the huggingface_hub package.
.SH FILES
.TP
.I \(ti/.cache/huggingface/hub
Downloaded models.
)";
}

std::string flag_names(const CommandReference& command) {
  std::vector<std::string> all;
  for (const FlagReference& flag : command.flags) {
    all.insert(all.end(), flag.names.begin(), flag.names.end());
  }
  return join(all, " ");
}

std::string bash_completion(const CommandReference& program) {
  std::string commands;
  std::string cases;
  for (const CommandReference& command : program.commands) {
    commands += command.name + ' ';
    cases += fmt::format("      {}) words='{}' ;;\n", command.name, flag_names(command));
  }
  return fmt::format(R"(_tapetum() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=
  if ((COMP_CWORD == 1)); then
    words='{}{}'
  elif [[ $word == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -o default -F _tapetum tapetum
)",
                     commands, flag_names(program), cases);
}

/// One word to zsh and to fish.
std::string shell_word(std::string_view text) {
  return "'" + respelled(text, {{'\'', R"('\'')"}}) + "'";
}

std::string zsh_flags(const CommandReference& command) {
  std::string text;
  for (const auto& [names, placeholder, help] : command.flags) {
    const std::string label = respelled(help, {{'[', "\\["}, {']', "\\]"}, {':', "\\:"}});
    const std::string value = placeholder.empty() ? "" : fmt::format(":{}:_files", placeholder);
    for (const std::string& name : names) {
      text += " \\\n      " + shell_word(fmt::format("*{}[{}]{}", name, label, value));
    }
  }
  return text;
}

std::string zsh_completion(const CommandReference& program) {
  std::string commands;
  std::string cases;
  for (const CommandReference& command : program.commands) {
    commands += "\n    " + shell_word(command.name + ':' + command.job);
    cases +=
        fmt::format("    {}) _arguments '*:file:_files'{} ;;\n", command.name, zsh_flags(command));
  }
  return fmt::format(R"(#compdef tapetum
_tapetum() {{
  local -a choices=({}
  )
  if [[ $words[2] == -* ]]; then
    _arguments{}
    return
  elif ((CURRENT == 2)); then
    _describe command choices
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}
if [[ $funcstack[1] == _tapetum ]]; then _tapetum "$@"; else compdef _tapetum tapetum; fi
)",
                     commands, zsh_flags(program), cases);
}

std::string fish_flags(const CommandReference& command, const std::string& condition) {
  std::string text;
  for (const auto& [names, placeholder, help] : command.flags) {
    if (names.empty()) continue;
    text += "complete -c tapetum -n " + shell_word(condition);
    for (const std::string& name : names) {
      text += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
    }
    text += fmt::format("{} -d {}\n", placeholder.empty() ? "" : " -r", shell_word(help));
  }
  return text;
}

std::string fish_completion(const CommandReference& program) {
  std::string text = fish_flags(program, "__fish_use_subcommand");
  for (const CommandReference& command : program.commands) {
    text += fmt::format("complete -c tapetum -n __fish_use_subcommand -f -a {} -d {}\n",
                        command.name, shell_word(command.job));
    text += fish_flags(command, "__fish_seen_subcommand_from " + command.name);
  }
  return text;
}

}  // namespace

std::string generate_reference(std::string_view kind, const CommandReference& program) {
  if (kind == "man") return man_page(program);
  if (kind == "bash") return bash_completion(program);
  if (kind == "zsh") return zsh_completion(program);
  if (kind == "fish") return fish_completion(program);
  fail<InputError>("--generate takes man, bash, zsh or fish, not {}", quote(kind));
}

}  // namespace tapetum::cli
