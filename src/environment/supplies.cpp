#include "environment/supplies.hpp"

#include "base/host/files.hpp"
#include "base/model/refusal.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "ecosystems/callers_tools.hpp"
#include "policy/cluster.hpp"
#include "policy/validate.hpp"
#include "project/not_run.hpp"

namespace cordon::environment {
namespace {

namespace fs = std::filesystem;

void add_snapshot(Supplies& supplies) {
  const snapshot::Stored& stored = supplies.snapshot.value();
  const snapshot::Description& described = stored.description;
  policy::Additions& additions = supplies.additions;
  supplies.policy.image = described.base == policy::host_image ? described.base : described.base_id;
  additions.packages = {.snapshot = stored.file,
                        .bytes = stored.bytes,
                        .has_node_modules = described.has_node_modules};
  additions.env = described.use.env;
  if (!described.has_node_modules) return;
  additions.packages->replaced = {"node_modules"};
  if (supplies.policy.mode == Mode::scratch) return;
  additions.path_front.push_back(cat(policy::inside::lent_modules, "/.bin"));
  if (described.use.env.contains("YARN_GLOBAL_FOLDER"))
    additions.warnings.emplace_back("only --mode scratch installs what Yarn 2 and later fetched");
}

}  // namespace

std::vector<std::string> Supplies::install_commands() const {
  if (!snapshot) return {};
  const ecosystems::Use& use = snapshot->description.use;
  return policy.mode == Mode::scratch ? use.install : use.install_apart;
}

Supplies supply(const Policy& policy, const Lending& lending, const std::stop_token& stop) {
  Supplies supplies{.policy = policy, .additions = {.is_for_project = lending.is_for_project}};
  if (policy.mode == Mode::danger_full_access) return supplies;
  supplies.snapshot = snapshot::find(policy.image.value_or(policy.default_image));
  const bool borrows =
      policy::mode_of(policy) == Mode::scratch || lending.is_for_project || supplies.snapshot;
  if (!borrows && !policy.auto_toolchains) return supplies;
  supplies.policy = policy::resolve(policy);
  supplies.policy.workspace = workspace::find_workspace(policy.workspace);
  supplies.additions.host_path = lending.checkout;

  Lending resolved = lending;
  if (!lending.project.empty()) {
    const auto real = host::real_path(lending.project / ".");
    if (!real) {
      throw Refusal(Code::invalid_request,
                    cat("host-project: ", quote(lending.project.native()), " is not a folder"),
                    "name a folder that exists");
    }
    resolved.project = *real;
  }
  for (const auto& folder : {supplies.policy.workspace, resolved.project, lending.checkout}) {
    if (!folder.empty()) supplies.untrusted.push_back(folder);
  }
  if (supplies.snapshot) {
    add_snapshot(supplies);
    resolved.image_has_node_modules = supplies.snapshot->description.has_node_modules;
    resolved.image_has_virtualenv = supplies.additions.env.contains("VIRTUAL_ENV");
  }
  if (borrows) borrow_dependencies(supplies, resolved, stop);
  if (policy.auto_toolchains)
    add_toolchains(supplies, !policy.image.value_or("").starts_with(snapshot::repository));
  if (supplies.snapshot) {
    const auto& first = supplies.snapshot->description.use.path;
    auto& path = supplies.additions.path_front;
    path.insert(path.begin(), first.begin(), first.end());
  }
  return supplies;
}

Supplies supply_tools(const Policy& policy) {
  Supplies supplies{.policy = policy, .untrusted = {policy.workspace}};
  if (policy.auto_toolchains) add_toolchains(supplies, false);
  return supplies;
}

std::optional<fs::path> find_in_host_image(const Supplies& supplies, const std::string& program) {
  std::vector<fs::path> folders(supplies.additions.path_front.begin(),
                                supplies.additions.path_front.end());
  for (const fs::path& toolchain : supplies.policy.toolchains) folders.push_back(toolchain / "bin");
  const std::size_t lent = folders.size();
  append(folders, {"/usr/local/bin", "/usr/bin", "/bin"});
  for (std::size_t i = 0; i < folders.size(); ++i) {
    auto real = host::real_path(folders[i] / program);
    if (real && (i < lent || is_system_path(*real))) return real;
  }
  return std::nullopt;
}

std::function<bool(const std::string&)> host_image_has(const Policy& policy) {
  return [supplies = supply_tools(policy)](const std::string& program) {
    return find_in_host_image(supplies, program).has_value();
  };
}

void install(sandbox::Session& session, const std::vector<std::string>& commands,
             const std::stop_token& stop) {
  for (const std::string& command : commands) {
    const Result result = session.run(shell(project::script_of(command)), {}, stop);
    if (stop.stop_requested()) throw Interrupted();
    if (result.succeeded()) continue;
    const std::string detail =
        cat("installing the packages (", quote(command), ") ", describe(result.ending), ": ",
            last_characters(trim(result.out.text() + result.err.text()), 1000));
    throw project::NotRun(Basis::setup_failed, detail,
                          Reason{Code::start_failed, detail, "mend that package's install script"});
  }
}

void open(sandbox::Session& session, const Policy& policy, const std::stop_token& stop,
          Tracking tracking, const std::optional<Lending>& lending) {
  Supplies supplies = supply(policy, lending.value_or(Lending()), stop);
  supplies.additions.tracks_changes = tracking == Tracking::changes;
  session.open(supplies.policy, stop, supplies.additions);
  if (lending) return;
  try {
    install(session, supplies.install_commands(), stop);
  } catch (const std::exception&) {
    session.close();
    throw;
  }
}

}  // namespace cordon::environment
