#include "environment/fetch/base.hpp"

#include "backend/backend.hpp"
#include "backend/engine/images.hpp"
#include "ecosystems/debian.hpp"
#include "environment/tools/toolchains.hpp"
#include "policy/validate.hpp"
#include "project/not_run.hpp"
#include "protocol/codec.hpp"

namespace cordon::environment {
namespace {

namespace debian = ecosystems::debian;

/// Each answer is a line that starts with its name. The host image does not show dpkg's list.
std::string questions_for(const Needs& needs) {
  std::string script =
      cat(R"sh(echo "cpu $(uname -m)"; echo "glibc $(getconf GNU_LIBC_VERSION)"
for name; do command -v "$name" > /dev/null || echo "absent $name"; done
[ -s )sh",
          debian::status_file, " ] && command -v apt-get > /dev/null && echo 'apt yes'\n");
  for (const project::Tool& tool : needs.tools) {
    script += cat("said=$(", ecosystems::installable(tool.name)->probe_script(), ") && echo ",
                  tool.name, " \"$said\" | tr '\\n' '\\t'; echo\n");
  }
  return cat("exec 2> /dev/null; ", script, "echo ==; grep -E '^(Package|Status|Provides):' ",
             debian::status_file, "; true");
}

BaseFacts read_answers(std::string_view answers, const Needs& needs) {
  BaseFacts facts;
  const auto end = std::min(answers.find("\n==\n"), answers.size());
  for (const auto line : split(answers.substr(0, end), '\n')) {
    const std::string name(line.substr(0, line.find(' ')));
    const std::string rest(trim(line.substr(name.size())));
    if (name == "cpu") facts.cpu = rest;
    if (name == "glibc") facts.glibc = find_version(rest);
    if (name == "apt") facts.has_apt = true;
    if (name == "absent") facts.absent_programs.push_back(rest);
    if (const auto* tool = ecosystems::installable(name))
      facts.versions[name] = tool->version_in(replace_all(rest, "\t", "\n"));
  }
  facts.absent_packages = debian::absent_packages(answers.substr(end), needs.packages);
  return facts;
}

/// The answers are kept, since asking takes a sandbox.
void ask_about(Base& base, const Plan& plan, const Needs& needs, const std::stop_token& stop) {
  base.workplace = workplace_on(plan, base.id.empty() ? base.name : base.id);
  std::vector<std::string> programs = debian::essential_programs;
  append(programs, needs.programs);
  const Request request = script_with(questions_for(needs), programs);
  const Provided& workplace = base.workplace;
  const std::string key = store::key_of(
      "base", cat(base.stamp(needs.all_programs()), stamp_of_programs(workplace, programs),
                  join(request.argv, " "), protocol::encode(workplace.additions.path_front),
                  protocol::encode(plan.policy.toolchains)));
  auto answers = plan.dependencies.refresh ? std::nullopt : store::find(key);
  if (!answers)
    answers = store::put(key,
                         Errand(workplace, plan.dependencies, stop)
                             .run("asking " + base.name + " for its tools", request),
                         plan.policy.snapshot_limit);
  base.facts = read_answers(answers->description, needs);
  if (base.id.empty() && !needs.packages.empty()) {
    base.facts.absent_packages = debian::absent_packages(
        host::read_file_if_readable(debian::status_file, 1U << 28U).value_or(""), needs.packages);
  }
}

}  // namespace

std::vector<std::string> Needs::all_programs() const {
  std::vector<std::string> all = programs;
  for (const project::Tool& tool : tools) append(all, ecosystems::installable(tool.name)->programs);
  return all;
}

std::string Base::stamp(const std::vector<std::string>& programs) const {
  return id.empty() ? stamp_of_programs(workplace, programs) : id;
}

Base choose_base(const Plan& plan, const Needs& needs, bool has_recipes,
                 const backend::EngineFacts& engine, const std::stop_token& stop) {
  const Policy& policy = plan.policy;
  const auto take = [&](const std::string& name, Pull pull, bool is_the_repositorys = false) {
    Base base{.name = name, .is_the_repositorys = is_the_repositorys};
    try {
      if (name != policy::host_image) base.id = backend::require_image(engine, name, pull, stop).id;
    } catch (const Refusal& refusal) {
      if (refusal.reason().code != Code::image_missing) throw;
      throw project::NotRun(Basis::sandbox_image_build_failed,
                            cat(refusal.what(), "; ", refusal.reason().remedy,
                                ", or name another base with --base-image, such as 'host'"),
                            refusal.reason());
    }
    ask_about(base, plan, needs, stop);
    return base;
  };
  if (!plan.dependencies.base_image.empty())
    return take(plan.dependencies.base_image, Pull::missing);
  const auto named = plan.base();
  if (named && named != policy::host_image) {
    policy::check_allowed(policy, *named);
    // The repository's own choice is pulled only if the operator lets images be pulled.
    return take(*named, policy.pull, true);
  }
  if (!policy.base_image.empty()) return take(policy.base_image, Pull::missing);
  const bool is_the_default = policy.default_image == policy::host_image;
  if (!is_the_default && !has_recipes) return take(policy.default_image, policy.pull);
  // Where the operator has another default, a repository cannot ask for the host's files.
  const bool may_use_host =
      is_the_default || ((named || policy.auto_toolchains) && !policy.allowed_images);
  if (may_use_host && host::is_linux() && !engine.remote && engine.sees_cache &&
      backend::abilities(policy).sees_host_files) {
    Base host = take(policy::host_image, Pull::never);
    const auto is_needed = [&](const std::string& program) {
      return has_item(needs.programs, program);
    };
    if (host.facts.absent_packages.empty() && none_of(host.facts.absent_programs, is_needed))
      return host;
    // CI installs many a package that no test needs.
    if (plan.is_drafted && none_of(host.facts.absent_programs, is_needed)) {
      try {
        return take(policy::debian_image, Pull::missing);
      } catch (const project::NotRun& failure) {
        host.workplace.warnings.emplace_back(failure.what());
        return host;
      }
    }
  }
  return take(policy::debian_image, Pull::missing);
}

}  // namespace cordon::environment
