#include "cordon/pool.hpp"

#include <future>

#include "backend/engine/engines.hpp"
#include "background/pool/client.hpp"
#include "background/pool/server.hpp"
#include "base/host/log.hpp"
#include "base/os/proc.hpp"
#include "base/text/strings.hpp"
#include "cli/background.hpp"
#include "cli/output.hpp"
#include "cli/project_options.hpp"
#include "cli/signals.hpp"
#include "cli/style.hpp"
#include "cli/subcommand.hpp"
#include "policy/validate.hpp"
#include "workspace/workspace.hpp"

namespace cordon::cli {
namespace {

std::vector<OptionGroup> pool_start_options() {
  return with_policy_options(
      {{"Options of start",
        {{"size", "N", "keep this many containers ready (default: 2)"},
         {"idle-timeout", "DURATION",
          "close the pool after this long without a run (default: 30m)"},
         {"profile", "NAME", "keep them only for 'verify' of this profile or cell"}}},
       config_options(),
       dependency_options()});
}

void print_pools(const std::vector<PoolStatus>& pools, bool as_json) {
  std::vector<std::vector<std::string>> rows{
      {"ID", "READY", "IN USE", "TAKEN", "MISSED", "MODE", "IMAGE", "WORKSPACE"}};
  std::string notes;

  for (const PoolStatus& one : pools) {
    rows.push_back({one.id, cat(one.ready, " of ", one.size), cat(one.in_use), cat(one.taken),
                    cat(one.missed), cat(to_string(one.mode)), one.image, one.workspace});
    if (!one.last_miss.empty())
      notes +=
          cat(one.id, ": the last run that it could not serve: ", printable(one.last_miss), '\n');
    if (!one.problem.empty())
      notes += cat(one.id, one.refills ? ": " : " has stopped refilling: ", printable(one.problem),
                   '\n');
    if (!one.refills) notes += cat(one.id, ": after that, run 'cordon pool start' again\n");
  }
  if (!as_json) return print(pools.empty() ? "no pool is running\n" : table(rows) + notes);
  print_json({{"pools", mapped(pools, pool::to_value)}});
}

int start_pool_main(const Arguments& arguments) {
  arguments.operands(1);
  PoolOptions options{.executable = os::own_executable(),
                      .profile = arguments.text("profile"),
                      .config = read_config_source(arguments),
                      .dependencies = read_dependency_options(arguments)};
  options.size =
      std::min<std::uint64_t>(arguments.count("size").value_or(options.size), UINT32_MAX);
  options.idle_timeout = arguments.duration("idle-timeout").value_or(options.idle_timeout);
  const Policy for_verify = read_verify_policy(arguments);
  const Policy policy = options.profile ? for_verify : read_policy(arguments);
  const PoolStatus started = value_or_throw(
      guarded([&] { return pool::start(policy, for_verify, options, stop_on_signals()); }));
  print_pools({started}, arguments.has("json"));
  if (started.mode != Mode::scratch && !arguments.has("mode") && !arguments.has("json") &&
      ::isatty(STDERR_FILENO) != 0)
    log::info("hint: 'verify' runs in a copy, so its pool needs --mode scratch");
  return 0;
}

int stop_pools(const std::vector<std::string>& ids, bool as_json) {
  auto stops = mapped(ids, [](auto& id) { return std::async(std::launch::async, stop_pool, id); });
  Cleanup worst = Cleanup::confirmed;
  for (auto& stop : stops) worst = std::max(worst, value_or_throw(stop.get()));
  pool::remove_dead_folders();
  if (as_json) print_json({{"stopped", ids}, {"cleanup", to_string(worst)}});
  if (!as_json) print_line("stopped " + counted(ids.size(), "pool"));
  return cleanup_status(worst);
}

int pool_main(const Arguments& arguments) {
  const auto& words = arguments.operands(2);
  const std::string action = words.empty() ? "" : words[0];
  if (action == "start") return start_pool_main(arguments);
  if (!is_one_of(action, {"status", "stop"}))
    usage_error("'cordon pool' takes start, status or stop");
  for (const OptionGroup& group : pool_start_options()) {
    for (const Option& option : group.options) {
      if (arguments.has(option.name) && !is_one_of(option.name, {"workspace", "engine"}))
        usage_error(cat("--", option.name, ": it is for 'cordon pool start'"));
    }
  }
  std::vector<PoolStatus> pools = value_or_throw(list_pools());
  const auto named = arguments.text("workspace");
  const auto workspace = named ? workspace::find_workspace(*named) : std::filesystem::path();
  std::string engine = policy::engine_named(arguments.text("engine").value_or("auto"));
  if (!is_one_of(engine, {"auto", "podman", "docker", "kubernetes"}))
    engine = backend::find_engine(engine, backend::Freshness::cached, {}).name();
  std::erase_if(pools, [&](const PoolStatus& one) {
    return (words.size() > 1 && one.id != words[1]) || (named && one.workspace != workspace) ||
           (engine != "auto" && one.engine != engine);
  });
  if (words.size() > 1 && pools.empty())
    throw Refusal(Code::invalid_request, "there is no pool with the id " + quote(words[1]),
                  "it may have closed when it was idle; 'cordon pool status' lists the open ones");
  if (action == "status") {
    print_pools(pools, arguments.has("json"));
    return 0;
  }
  return stop_pools(mapped(pools, &PoolStatus::id), arguments.has("json"));
}

}  // namespace

Subcommand pool_subcommand() {
  std::vector<OptionGroup> groups{{"Options", {json_option}}};
  append(groups, pool_start_options());
  return {
      .name = "pool",
      .summary = "keep containers started, so that runs need not wait for one",
      .usage = "(start [options] | status [ID] | stop [ID])",
      .description =
          "'run', 'verify', 'check', 'open' and 'shell' take a container from a pool if it was\n"
          "started with the same options, and start one otherwise. Each serves one run.\n"
          "'status' and 'stop' are for all your pools, or those of an ID, --workspace or "
          "--engine.\n\n"
          "  cordon pool start                                         for 'run' and 'check'\n"
          "  cordon pool start --mode scratch                          for 'verify'\n"
          "  cordon pool start --mode scratch --workspace-path host    for 'shell'\n"
          "  cordon pool stop",
      .groups = groups,
      .run = pool_main,
      .executes = false};
}

}  // namespace cordon::cli
