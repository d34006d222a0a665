// The scripts are made from the tables of commands and keys, so they need no upkeep, and pressing
// Tab does not wait for the program to load.
#include "australis/config/built_in.h"
#include "cli/command.h"

namespace australis::cli {
namespace {

constexpr std::string_view kBash = R"(_australis() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} options='' words=''
  local keys='{keys}'
  COMPREPLY=()
  [[ ${{COMP_WORDS[COMP_CWORD-1]}} == @(=|--out) ]] && return
  case $COMP_CWORD:${{COMP_WORDS[1]}} in
    1:*) options='--version' words='{commands}' ;;
{cases}  esac
  [[ $word == -* ]] && words="--help $options"
  COMPREPLY=($(compgen -W "$words" -- "$word"))
  if [[ ${{COMPREPLY[0]}} == *= ]]; then compopt -o nospace 2>/dev/null; fi
  return 0
}}
complete -o default -F _australis australis
)";

std::vector<std::string> key_words() {
  std::vector<std::string> words;
  for (const auto& key : config::describe_keys()) words.push_back(key.name + "=");
  return words;
}

std::string case_of(const Command& command) {
  std::string options = "--quiet";
  for (const auto& option : command.options) {
    if (option.name.starts_with("--")) options += " " + option.name;
  }
  std::string words;
  if (command.name == "init") {
    for (const auto& built_in : config::built_in_configs())
      words += fmt::format("{} ", built_in.name);
  }
  // The first word after a command is a file, which the shell completes itself.
  return fmt::format("    *:{}) options='{}' words='{}'{} ;;\n", command.name, options, words,
                     command.takes_overrides ? "; ((COMP_CWORD > 2)) && words=$keys" : "");
}

void completion(const Call&) {
  std::vector<std::string> names;
  std::string cases;
  for (const auto& command : commands()) {
    names.push_back(command.name);
    cases += case_of(command);
  }
  fmt::print(kBash, fmt::arg("keys", fmt::join(key_words(), " ")),
             fmt::arg("commands", fmt::join(names, " ")), fmt::arg("cases", cases));
}

}  // namespace

Command completion_command() {
  return {
      .name = "completion",
      .summary = "Print the script with which bash completes commands, options and keys",
      .takes_overrides = false,
      .examples = {"source <(australis completion)",
                   "australis completion > ~/.local/share/bash-completion/completions/australis"},
      .run = completion};
}

}  // namespace australis::cli
