#include "cli/subcommand.hpp"

namespace cordon::cli {

std::vector<Subcommand> all_subcommands() {
  std::vector<Subcommand> all{
      run_subcommand(),   plan_subcommand(), doctor_subcommand(), verify_subcommand(),
      check_subcommand(), env_subcommand(),  init_subcommand(),   image_subcommand(),
      shell_subcommand(), diff_subcommand(), apply_subcommand(),  cp_subcommand(),
      start_subcommand(), logs_subcommand(), wait_subcommand(),   kill_subcommand(),
      ps_subcommand(),    gc_subcommand(),   open_subcommand(),   close_subcommand(),
      pool_subcommand(),  mcp_subcommand(),  owner_subcommand(),  manual_subcommand()};
  for (Subcommand& subcommand : all) {
    subcommand.groups.push_back({"General",
                                 {{"verbose", "", "say what Cordon does, on stderr", 'v'},
                                  {"help", "", "print the common options", 'h'},
                                  {"help-all", "", "print every option"}}});
  }
  return all;
}

std::optional<Subcommand> find_subcommand(std::string_view name) {
  for (Subcommand& subcommand : all_subcommands()) {
    if (subcommand.name == name) return std::move(subcommand);
  }
  return std::nullopt;
}

}  // namespace cordon::cli
