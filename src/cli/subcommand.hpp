// Each subcommand describes itself. Help, completion and the manual page come from that.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/arguments.hpp"

namespace cordon::cli {

/// An option that names a file for a report, and what that file says of a refusal.
struct Report {
  std::string_view option;
  std::string (*of_refusal)(const Reason&) = nullptr;
};

struct Subcommand {
  std::string_view name;
  std::string_view summary;  ///< Empty for one that only Cordon itself calls.
  std::string_view usage;
  std::string_view description;
  std::vector<OptionGroup> groups;
  bool takes_command = false;
  /// Returns the exit status.
  int (*run)(const Arguments&) = nullptr;
  /// What --json prints for a refusal. Unset: a result that says not_started.
  std::string (*refusal_json)(const Reason&) = nullptr;
  std::vector<Report> reports;
  /// False for one that only asks about earlier runs, whose failure says nothing about a command.
  bool executes = true;
};

std::vector<Subcommand> all_subcommands();
std::optional<Subcommand> find_subcommand(std::string_view name);

Subcommand run_subcommand();
Subcommand plan_subcommand();
Subcommand doctor_subcommand();
Subcommand verify_subcommand();
Subcommand review_subcommand();
Subcommand env_subcommand();
Subcommand init_subcommand();
Subcommand image_subcommand();
Subcommand start_subcommand();
Subcommand logs_subcommand();
Subcommand wait_subcommand();
Subcommand kill_subcommand();
Subcommand ps_subcommand();
Subcommand gc_subcommand();
Subcommand open_subcommand();
Subcommand close_subcommand();
Subcommand shell_subcommand();
Subcommand diff_subcommand();
Subcommand apply_subcommand();
Subcommand update_subcommand();
Subcommand checkpoint_subcommand();
Subcommand serve_subcommand();
Subcommand cp_subcommand();
Subcommand check_subcommand();
Subcommand mcp_subcommand();
Subcommand pool_subcommand();

Subcommand owner_subcommand();
Subcommand manual_subcommand();

std::string overview_help();
enum class Options { common, all };
std::string help_for(const Subcommand& subcommand, Options shown);

}  // namespace cordon::cli
