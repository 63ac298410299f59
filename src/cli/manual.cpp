// The manual page and the shells' completions. The build writes them from the subcommands' own
// descriptions, so they cannot fall behind.
#include "cli/output.hpp"
#include "cli/subcommand.hpp"

namespace cordon::cli {
namespace {

std::vector<Subcommand> public_subcommands() {
  std::vector<Subcommand> all = all_subcommands();
  std::erase_if(all, [](const Subcommand& subcommand) { return subcommand.summary.empty(); });
  return all;
}

std::vector<Option> options_of(const Subcommand& subcommand) {
  std::vector<Option> all;
  for (const OptionGroup& group : subcommand.groups) append(all, group.options);
  return all;
}

/// The words that can follow an option, where they are few.
std::string values_of(std::string_view option) {
  if (option == "mode") return replace_all(choices<Mode>(), ",", "");
  if (option == "network") return replace_all(choices<Network>(), ",", "");
  if (option == "pull") return replace_all(choices<Pull>(), ",", "");
  return option == "engine" ? "auto podman docker" : "";
}

std::string roff(std::string_view text) {
  return "\\&" +
         replace_all(
             replace_all(replace_all(replace_all(text, "\\", "\\e"), "-", "\\-"), "'", "\\(aq"),
             "\n", "\n\\&") +
         "\n";
}

std::string man_page() {
  std::string page =
      ".TH CORDON 1 \"\" \"cordon " CORDON_VERSION
      "\"\n"
      ".SH NAME\ncordon \\- run unvetted commands in throwaway, hardened containers\n"
      ".SH SYNOPSIS\n.B cordon\n.I command\n[options]\n.SH COMMANDS\n";
  const std::vector<Subcommand> all = public_subcommands();
  for (const Subcommand& subcommand : all) {
    page += cat(".SS ", roff(cat("cordon ", subcommand.name, " ", subcommand.usage)), ".nf\n",
                roff(subcommand.description), ".fi\n");
    for (const Option& option : options_of(subcommand)) {
      page += cat(".TP\n.B ",
                  roff(cat(option.letter == '\0' ? "" : cat("-", option.letter, ", "), "--",
                           option.name, " ", option.value)),
                  roff(option.help));
    }
  }
  return page +
         ".SH ENVIRONMENT\n.TP\n.B CORDON_ENGINE, CORDON_IMAGE\nDefaults for \\-\\-engine and "
         "\\-\\-image.\n"
         ".SH FILES\n.TP\n.B $XDG_CONFIG_HOME/cordon/config.yml\nThe operator\\(aqs defaults and "
         "ceilings.\n"
         ".TP\n.B .cordon.yml\nA repository\\(aqs profiles and checks. It cannot widen access.\n"
         ".TP\n.B $XDG_STATE_HOME/cordon\nJournals.\n.TP\n.B $XDG_CACHE_HOME/cordon\nThe "
         "supervisor, and facts about engines.\n"
         ".SH SEE ALSO\n.BR podman (1),\n.BR docker (1),\nand the manual in share/doc/cordon.\n";
}

std::string bash_completion() {
  std::string names;
  std::string cases;
  for (const Subcommand& subcommand : public_subcommands()) {
    names += cat(subcommand.name, " ");
    cases += cat("      ", subcommand.name, ") words='");
    for (const Option& option : options_of(subcommand)) cases += cat("--", option.name, " ");
    cases += "' ;;\n";
  }
  std::string values;
  for (const char* option : {"mode", "network", "pull", "engine"})
    values += cat("      --", option, ") words='", values_of(option), "' ;;\n");
  return cat(
      "# shellcheck shell=bash\n_cordon() {\n"
      "  local current=${COMP_WORDS[COMP_CWORD]} words=\n"
      "  [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" != *' -- '* ]] || return 0\n"
      "  if ((COMP_CWORD == 1)); then\n    words='",
      names,
      "'\n"
      "  elif [[ $current == -* ]]; then\n    case ${COMP_WORDS[1]} in\n",
      cases,
      "    esac\n"
      "  else\n    case ${COMP_WORDS[COMP_CWORD - 1]} in\n      image) words='build ls prune' ;;\n",
      values,
      "    esac\n  fi\n"
      "  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n}\n"
      "complete -o default -F _cordon cordon\n");
}

std::string zsh_completion() {
  std::string names;
  std::string cases;
  for (const Subcommand& subcommand : public_subcommands()) {
    names += cat("  ", shell_word(cat(subcommand.name, ":", subcommand.summary)), "\n");
    cases += cat("  ", subcommand.name, ") _arguments -S");
    for (const Option& option : options_of(subcommand)) {
      const std::string values = values_of(option.name);
      const std::string argument =
          option.value.empty() ? ""
                               : cat(":value:", values.empty() ? "_files" : cat("(", values, ")"));
      cases += " \\\n    " + shell_word(cat("*--", option.name, "[",
                                            replace_all(option.help, "]", "\\]"), "]", argument));
    }
    cases += subcommand.name == "image" ? " '1:action:(build ls prune)' ;;\n"
                                        : " '*:argument:_files' ;;\n";
  }
  return cat("#compdef cordon\nlocal -a subcommands=(\n", names,
             ")\nif ((CURRENT == 2)); then\n  _describe command subcommands\n  return\nfi\n"
             "shift words\n((CURRENT--))\ncase $words[1] in\n",
             cases, "esac\n");
}

int manual_main(const Arguments& arguments) {
  const std::string kind = join(arguments.operands(1), "");
  if (!is_one_of(kind, {"man", "bash", "zsh"})) usage_error("name man, bash or zsh");
  print(kind == "man" ? man_page() : kind == "bash" ? bash_completion() : zsh_completion());
  return 0;
}

}  // namespace

Subcommand manual_subcommand() {
  return {.name = "internal-manual", .run = manual_main, .executes = false};
}

}  // namespace cordon::cli
