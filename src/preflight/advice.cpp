#include "preflight/advice.hpp"

#include "base/host/capture.hpp"
#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "base/text/version.hpp"
#include "ecosystems/python/python.hpp"

namespace cordon::environment {
namespace {

namespace fs = std::filesystem;
using ecosystems::Finding;

bool has_python_packages(const fs::path& interpreter, std::vector<std::string> names) {
  std::error_code absent;
  for (const auto& version : fs::directory_iterator(interpreter.parent_path() / "../lib", absent)) {
    for (const auto& entry : fs::directory_iterator(version.path() / "site-packages", absent)) {
      const std::string name = entry.path().stem();
      std::erase(names, ecosystems::python::normal_name(name.substr(0, name.find('-'))));
    }
  }
  return names.empty();
}

}  // namespace

Adviser::Adviser(const Supplies& supplies, std::stop_token stop)
    : supplies_(supplies),
      tools_(project::Files::of(supplies.policy), supplies.untrusted),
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

std::string Adviser::python_remedy(const Finding& finding) const {
  if (!is_host_image()) return "pass --image with an image that has that, or --image host";
  const auto own = tools_.find("python3");
  if (!own || is_system_path(own->path) || supplies_.policy.auto_toolchains) return finding.remedy;
  if (supplies_.virtualenv.empty() && has_python_packages(own->path, finding.python_packages))
    return cat("yours at ", own->path, " has that: pass --toolchain auto");
  return finding.remedy + ", and pass --toolchain auto";
}

std::string Adviser::remedy_for(const Finding& finding) const {
  if (!finding.python_packages.empty()) return python_remedy(finding);
  if (finding.program.empty()) return finding.remedy;
  if (!is_host_image()) return "pass --image with an image that has it";
  const bool is_auto = supplies_.policy.auto_toolchains;
  const std::string name(base_name(finding.program));
  const auto& known = toolchain_programs();
  const bool auto_finds = std::count(known.begin(), known.end(), name) > 0;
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
  if (name.starts_with("python") && !supplies_.virtualenv.empty())
    return cat("make ", quote(supplies_.virtualenv.native()),
               " again with such a Python, and pass --toolchain auto");
  const std::string install = is_one_of(name, {"pnpm", "yarn"})
                                  ? cat("run 'npm install --global ", name, "'")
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
  if (supplies_.policy.auto_toolchains)
    remedy = replace_all(remedy, ", and pass --toolchain auto", "");
  const bool fetch_brings_it = (finding.can_be_fetched && !finding.was_left_out) ||
                               is_one_of(finding.program, {"pnpm", "yarn"});
  if (fetch_brings_it && is_host_image() && !supplies_.snapshot && !remedy.empty() &&
      !contains_any(remedy, {"--build", "--mount", "rustup"}))
    remedy += "; or pass --build, which fetches in a sandbox";
  return remedy.empty() ? finding.problem : cat(finding.problem, "; ", remedy);
}

Finding Adviser::broken_virtualenv() const {
  const bool helps =
      !supplies_.policy.auto_toolchains && !tools_.bases_of(supplies_.virtualenv).empty();
  return {.kind = Finding::Kind::missing,
          .problem = cat("the Python that ", quote(supplies_.virtualenv.filename().native()),
                         " was made with is not in the sandbox"),
          .remedy = helps ? "pass --toolchain auto"
                          : "make it again with a Python on your PATH, and pass --toolchain auto"};
}

std::string Adviser::difference(const std::string& program, const std::string& inside,
                                const ecosystems::Inspection& inspection) const {
  const auto own = tools_.find(program);
  if (!own || is_within(inside, policy::inside::workspace) ||
      (is_host_image() && host::real_path(inside) == host::real_path(own->path)))
    return "";
  const std::string version = inspection.version_of(program);
  const std::string own_version = version_on_host(own->path);
  if (version.empty() || own_version.empty() || version == own_version) return "";
  return cat(
      "the sandbox has ", program, " ", version, ", and yours is ", own_version, " (", own->path,
      ")",
      is_host_image() && !supplies_.policy.auto_toolchains ? "; --toolchain auto uses yours" : "");
}

}  // namespace cordon::environment
