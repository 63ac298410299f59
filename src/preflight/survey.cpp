// One look into a sandbox for what a profile needs. It runs no code of the repository.
#include "preflight/preflight.hpp"

#include "base/host/files.hpp"
#include "ecosystems/debian.hpp"
#include "importers/version_files.hpp"

namespace cordon::preflight {
namespace {

using ecosystems::Call;
using ecosystems::Ecosystem;
using ecosystems::Inspection;
using Kind = Finding::Kind;

class Surveyor {
 public:
  Surveyor(const Subject& subject, Environment env, Look look)
      : in_(subject), look_(look), made_{.env = std::move(env)} {}

  Survey run() {
    unless_unanswered("the programs", [&] { check_programs(in_, made_); });
    std::set<std::string> folders{""};
    for (const ecosystems::Component& component : in_.wanted.components)
      folders.insert(component.folder);
    for (const Step& step : in_.steps) {
      for (const Call& call : step.calls()) {
        if (!call.folder.empty() && in_.files.has_folder(call.folder)) folders.insert(call.folder);
      }
    }
    for (const std::string& folder : folders) {
      for (const Ecosystem* ecosystem : ecosystems::all()) {
        if (ecosystem->inspect != nullptr)
          unless_unanswered(cat("the needs of ", ecosystem->name),
                            [&] { inspect(*ecosystem, folder); });
      }
    }
    const policy::Additions& additions = in_.session.plan().additions;
    if (additions.build != policy::Additions::Build::done)
      unless_unanswered("the tools", [&] { check_tools(); });
    if (additions.build != policy::Additions::Build::done || additions.lacks_system_packages)
      unless_unanswered("the system packages", [&] { check_packages(); });
    check_submodules("", 0);
    // Without a snapshot, nothing has what the config's own fetch would bring.
    if (in_.session.plan().additions.lacks_own_fetch)
      add_for_every_step({.problem = "what environment.fetch brings has not been fetched",
                          .remedy = "pass --build"});
    return std::move(made_);
  }

 private:
  /// A manifest that cannot be read is the change's doing, and the commands will say so.
  void unless_unanswered(const std::string& what, const std::function<void()>& work) {
    try {
      work();
    } catch (const document::Invalid& error) {
      made_.warnings.push_back(cat(what, " were not checked: ", error.what()));
    } catch (const Unanswered& error) {
      made_.warnings.push_back(cat(what, " were not checked: ", error.what()));
    }
  }

  /// The folder of the innermost component of the ecosystem's family that the call is for.
  std::string component_of(const Call& call, const Ecosystem& ecosystem) const {
    std::string found;
    for (const ecosystems::Component& one : in_.wanted.components) {
      if (one.folder.size() > found.size() && is_within(call.folder, one.folder) &&
          ecosystems::named(one.ecosystem)->family == ecosystem.family)
        found = one.folder;
    }
    return found;
  }

  void inspect(const Ecosystem& ecosystem, const std::string& folder) {
    const bool is_component = folder.empty() || any_of(in_.wanted.components, [&](const auto& one) {
                                return one.folder == folder && one.ecosystem == ecosystem.name;
                              });
    const auto is_here = [&](const Call& call) {
      if (!ecosystem.owns(call)) return false;
      if (folder.empty()) return component_of(call, ecosystem).empty();
      return call.folder == folder ||
             (is_component &&
              (is_within(call.folder, folder) ? component_of(call, ecosystem) == folder
                                              : call.reaches(folder)));
    };
    const auto users = in_.steps_where([&](const Step& step) {
      const auto calls = step.calls();
      const auto is_elsewhere = [&](const Call& call) {
        return !component_of(call, ecosystem).empty();
      };
      const bool starts_here = is_component &&
                               component_of({.folder = step.folder}, ecosystem) == folder &&
                               (calls.empty() || !folder.empty() || !all_of(calls, is_elsewhere));
      return any_of(calls, is_here) || (starts_here && step.may_use(ecosystem));
    });
    if (users.empty()) return;
    Inspection inspection = in_.inspection_in(folder, made_.env);
    inspection.can_remove = look_ == Look::first && inspection.borrowed &&
                            none_of(in_.session.plan().policy.mounts,
                                    [](const Mount& mount) { return mount.writable; });
    for (const Step& step : in_.steps) {
      const auto calls = step.calls();
      std::copy_if(calls.begin(), calls.end(), std::back_inserter(inspection.calls), is_here);
    }
    // `python3 -m pytest` needs pytest in a project that has no manifest too.
    const auto is_used_instead = [&](const Ecosystem* other) {
      return other != &ecosystem && other->family == ecosystem.family && other->detect(in_.files);
    };
    const bool is_bare = ecosystem.needs_no_manifest && folder.empty() &&
                         !inspection.calls.empty() && !any_of(ecosystems::all(), is_used_instead);
    if (!is_bare && !ecosystem.detect(inspection.files)) return;

    inspection.is_fetched =
        any_of(in_.session.plan().additions.activations, [&](const policy::Activation& one) {
          return one.folder == folder && one.ecosystem == ecosystem.name &&
                 one.borrowed_from.empty();
        });
    inspection.dialect = ecosystem.dialect;
    ecosystem.inspect(inspection);
    check_version_files(inspection, ecosystem);
    made_.env = inspection.env;
    add_findings(inspection, users, ecosystem.recipe != nullptr && is_component);
  }

  void add_findings(Inspection& inspection, const std::set<std::size_t>& users, bool has_a_fetch) {
    for (Finding& finding : inspection.findings) {
      const bool is_tool =
          finding.kind == Kind::tool || (!finding.program.empty() && !finding.is_had_by);
      finding.can_be_fetched = has_a_fetch && (!is_tool || finding.is_had_by);
      Problem problem{finding,
                      finding.kind == Kind::drift || finding.was_left_out ? Basis::dependency_drift
                      : is_tool                                           ? Basis::tool_missing
                                : Basis::dependencies_missing,
                      users};
      // No tool refuses a profile that does not plainly call it.
      if (finding.kind == Kind::tool && inspection.calls.empty())
        problem.finding.kind = Kind::missing;
      if (finding.affects)
        problem.steps = in_.steps_where(
            [&](const Step& step) { return any_of(step.calls(), finding.affects); });
      if (finding.was_left_out) made_.warnings.push_back(finding.problem);
      made_.problems.push_back(std::move(problem));
    }
  }

  /// Another major version than the component's own files state is a doubt, unless the config has
  /// chosen it.
  void check_version_files(Inspection& inspection, const Ecosystem& ecosystem) const {
    std::vector<project::Tool> stated;
    succeeds([&] { stated = importers::read_version_files(inspection.files); });
    for (project::Tool& tool : stated) tool.source = child_path(inspection.folder, tool.source);
    append(stated, in_.wanted.tools);
    std::set<const ecosystems::Installable*> seen;
    for (const project::Tool& tool : in_.wanted.tools) {
      if (tool.kind == project::Tool::Kind::config) seen.insert(ecosystems::installable(tool.name));
    }
    for (const project::Tool& tool : stated) {
      const ecosystems::Installable* kind = ecosystems::installable(tool.name);
      if (kind == nullptr ||
          (tool.kind != project::Tool::Kind::pin && tool.kind != project::Tool::Kind::ci) ||
          !has_item(ecosystem.tools, kind->programs[0]) || !seen.insert(kind).second)
        continue;
      const std::string own = tool.others.empty() ? "" : inspection.version_of(kind->programs[0]);
      if (any_of(tool.others,
                 [&](const std::string& other) { return kind->fits(own, {.version = other}); }))
        continue;
      // A wrapper's version is its ecosystem's own business.
      if (!contains(tool.source, "wrapper"))
        inspection.check_version(Kind::note, kind->programs[0],
                                 kind->read_version(tool.version).value_or(""), tool.source);
    }
  }

  /// A cell must never run on another version than its name says.
  void check_tools() {
    const Inspection inspection = in_.inspection_in("", made_.env);
    for (const project::Tool& tool : in_.wanted.tools) {
      if (tool.kind != project::Tool::Kind::config) continue;
      const ecosystems::Installable& kind = *ecosystems::installable(tool.name);
      // From there no file of the repository's can steer it.
      const ecosystems::Answer answer =
          inspection.ask_shell(cat("cd / && ", kind.probe_script()), {});
      const std::string version = answer.ok ? kind.version_in(answer.out) : "";
      if (kind.fits(version, {.version = tool.version == "latest" ? "" : tool.version})) continue;
      made_.problems.push_back(
          {{.kind = Kind::tool,
            .problem = cat(tool.source, " asks for ", tool.name, " ", quote(tool.version),
                           ", and the sandbox ", version.empty() ? "lacks it" : "has " + version),
            .program = kind.programs[0],
            .wanted_version = tool.version,
            .dialect = kind.dialect},
           Basis::tool_missing});
    }
  }

  void check_packages() {
    namespace debian = ecosystems::debian;
    std::set<std::string> names;
    for (const auto& package : in_.wanted.packages) names.insert(package.first);
    if (names.empty()) return;
    const policy::Plan& plan = in_.session.plan();
    const std::string status =
        plan.policy.image == policy::host_image
            ? host::read_file_if_readable(debian::status_file, 1U << 28U).value_or("")
            : in_.inspection_in("", made_.env).ask({"cat", debian::status_file}).out;
    const std::vector<std::string> absent = debian::absent_packages(status, names);
    if (absent.empty()) return;
    add_for_every_step(
        {.problem = cat(in_.wanted.packages.at(absent[0]), " asks for the system packages ",
                        ecosystems::some_of(absent), ", which the sandbox lacks"),
         .remedy = plan.additions.build == policy::Additions::Build::possible
                       ? "pass --build, which installs them in an image"
                       : "build on a Debian image with --build --base-image, or use an image that "
                         "has them"});
  }

  void add_for_every_step(Finding lack) {
    lack.kind = Kind::missing;
    made_.problems.push_back({std::move(lack), Basis::dependencies_missing,
                              in_.steps_where([](const Step&) { return true; })});
  }

  void check_submodules(const std::string& folder, int depth) {
    const std::string text = in_.files.text(child_path(folder, ".gitmodules"));
    for (const git::Setting& setting : git::parse_config(text).settings) {
      const std::string path = ecosystems::path_from(folder, setting.value.value_or(""));
      if (setting.key != "path" || path == folder || depth > 4 || !in_.files.has_folder(path))
        continue;
      std::error_code unreadable;
      if (!std::filesystem::is_empty(in_.files.root() / path, unreadable)) {
        if (in_.files.has(path + "/.git") && seen_submodules_.insert(path).second)
          check_submodules(path, depth + 1);
        continue;
      }
      add_for_every_step({.problem = cat("the submodule ", quote(path), " is not checked out"),
                          .remedy = "run 'git submodule update --init --recursive'",
                          .is_named_in = ecosystems::complains_of({path})});
    }
  }

  const Subject& in_;
  Look look_;
  Survey made_;
  std::set<std::string> seen_submodules_;
};

}  // namespace

Survey survey(const Subject& subject, Environment env, Look look) {
  return Surveyor(subject, std::move(env), look).run();
}

}  // namespace cordon::preflight
