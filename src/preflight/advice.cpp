#include "preflight/advice.hpp"

#include "base/host/capture.hpp"
#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "ecosystems/debian.hpp"
#include "ecosystems/ecosystem.hpp"

namespace cordon::preflight {
namespace {

namespace fs = std::filesystem;
using ecosystems::is_shared_folder;
using ecosystems::is_system_path;

/// It has the name of its ecosystem, and a fetch brings it. Otherwise empty.
std::string installer_of(const std::string& program) {
  const ecosystems::Ecosystem* own = ecosystems::named(program);
  return own != nullptr ? own->fetched_with : "";
}

}  // namespace

Adviser::Adviser(const Policy& policy, const policy::Additions& additions,
                 const project::Files& files, std::stop_token stop)
    : policy_(policy),
      additions_(additions),
      tools_(files, additions.untrusted),
      stop_(std::move(stop)) {}

/// It runs outside the workspace, where no file of the repository's can steer it. A script finds
/// its interpreter on PATH.
std::string Adviser::version_on_host(const fs::path& program) const {
  std::vector<std::string> env{"PATH=" + tools_.trusted_path()};
  for (const auto& [name, value] : host::all_variables()) {
    if (name != "PATH") env.push_back(cat(name, "=", value));
  }
  try {
    const auto done =
        host::capture({.argv = ecosystems::version_command(program), .env = env}, {.stop = stop_});
    return done.ok() ? find_version(done.out.empty() ? done.err : done.out) : "";
  } catch (const std::system_error&) {
    return "";
  }
}

std::string Adviser::remedy_for_packages(const Finding& finding) const {
  if (!is_host_image()) return "pass --image with an image that has that, or --image host";
  const auto own = tools_.find(finding.program);
  if (!own || is_system_path(own->path) || policy_.auto_toolchains) return finding.remedy;
  if (additions_.borrowed_environment() == nullptr && finding.is_had_by(own->path))
    return cat("yours at ", own->path, " has that: pass --toolchain auto");
  return finding.remedy + ", and pass --toolchain auto";
}

std::string Adviser::remedy_for(const Finding& finding) const {
  if (finding.is_had_by) return remedy_for_packages(finding);
  if (finding.program.empty()) return finding.remedy;
  if (!is_host_image()) return "pass --image with an image that has it";
  const bool is_auto = policy_.auto_toolchains;
  const std::string name(base_name(finding.program));
  const ecosystems::Ecosystem* owner = ecosystems::with_tool(name);
  const bool auto_finds = owner != nullptr;
  const auto own = contains(finding.program, "/") ? std::nullopt : tools_.find(name);
  const bool is_outside = own && (!is_system_path(own->path) || finding.wanted_version.empty());
  if (is_outside && auto_finds && !is_auto &&
      (finding.wanted_version.empty() ||
       !violates(version_on_host(own->path), finding.wanted_version, finding.dialect)))
    return cat("yours is at ", own->path, ": pass --toolchain auto");
  if (own && !auto_finds) {
    const fs::path prefix = own->path.parent_path().parent_path();
    if (own->path.parent_path().filename() == "bin" && !is_shared_folder(prefix) &&
        prefix != "/usr")
      return cat("yours is at ", own->path, ": pass --toolchain ", shell_word(prefix.native()),
                 ", or --image with an image that has it");
    return cat(
        "yours is at ", own->path,
        ": copy it to DIR/bin and pass --toolchain DIR, or pass --image with an image that has it");
  }
  if (!finding.remedy.empty()) return finding.remedy;
  const policy::Activation* borrowed = additions_.borrowed_environment();
  if (borrowed != nullptr && ecosystems::named(borrowed->ecosystem)->owns({.words = {name}}) &&
      !finding.wanted_version.empty())
    return cat("make ", quote(borrowed->borrowed_from), " again with such a ",
               ecosystems::named(borrowed->ecosystem)->family, ", and pass --toolchain auto");
  const std::string install = !installer_of(name).empty()      ? cat("run '", installer_of(name),
                                                                     " install --global ", name, "'")
                              : finding.wanted_version.empty() ? "install it"
                                                               : "install such a version";
  return cat(install,
             !auto_finds ? ""
             : is_auto   ? " and put it on your PATH"
                         : " and pass --toolchain auto",
             ", or pass --image with an image that has it");
}

std::string Adviser::explain(const Finding& finding) const {
  std::string remedy = remedy_for(finding);
  if (policy_.auto_toolchains) remedy = replace_all(remedy, ", and pass --toolchain auto", "");
  const bool fetch_brings_it =
      (finding.can_be_fetched && !finding.was_left_out) || !installer_of(finding.program).empty();
  if (fetch_brings_it && is_host_image() &&
      (!additions_.packages || additions_.packages->layers.empty()) && !remedy.empty() &&
      !contains_any(remedy, {"--build", "--mount", "rustup"}))
    remedy += "; or pass --build, which fetches in a sandbox";
  const bool build_installs_it =
      !finding.is_had_by && (ecosystems::installable_with(finding.program) != nullptr ||
                             !ecosystems::debian::package_with(finding.program).empty());
  if (build_installs_it && additions_.build == policy::Additions::Build::possible &&
      !contains(remedy, "--build"))
    remedy = cat("pass --build, which installs it for the sandbox", remedy.empty() ? "" : "; or ",
                 remedy);
  return remedy.empty() ? finding.problem : cat(finding.problem, "; ", remedy);
}

Finding Adviser::broken_environment() const {
  const policy::Activation& borrowed = *additions_.borrowed_environment();
  const ecosystems::Ecosystem& ecosystem = *ecosystems::named(borrowed.ecosystem);
  ecosystems::Loan loan{.environments = {borrowed.borrowed_from}};
  ecosystem.lend_tools(tools_, loan);
  return {
      .kind = Finding::Kind::missing,
      .problem = cat("the ", ecosystem.family, " that ", quote(base_name(borrowed.borrowed_from)),
                     " was made with is not in the sandbox"),
      .remedy = !policy_.auto_toolchains && !loan.interpreters.empty()
                    ? "pass --toolchain auto"
                    : cat("make it again with a ", ecosystem.family,
                          " on your PATH, and pass --toolchain auto")};
}

std::string Adviser::difference(const std::string& program, const std::string& inside,
                                const ecosystems::Inspection& inspection) const {
  const auto own = tools_.find(program);
  // A tool that a build has installed is the one that the project asks for.
  const ecosystems::Installable* tool = ecosystems::installable_with(program);
  const bool is_installed = tool != nullptr && any_of(additions_.tools, [&](const auto& layer) {
                              return base_name(layer.first).starts_with(tool->name + '-');
                            });
  if (!own || is_within(inside, policy::inside::workspace) || is_installed ||
      (is_host_image() && host::real_path(inside) == host::real_path(own->path)))
    return "";
  const std::string version = inspection.version_of(program);
  const std::string own_version = version_on_host(own->path);
  if (version.empty() || own_version.empty() || version == own_version) return "";
  return cat("the sandbox has ", program, " ", version, ", and yours is ", own_version, " (",
             own->path, ")",
             is_host_image() && !policy_.auto_toolchains ? "; --toolchain auto uses yours" : "");
}

}  // namespace cordon::preflight
