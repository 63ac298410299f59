#include <set>

#include "ecosystems/python.hpp"
#include "text/strings.hpp"
#include "text/utf8.hpp"

namespace cordon::ecosystems {
namespace for_uv {
namespace {

/// Installing the project itself would run its code on the host.
std::string install_command(const std::vector<python::Requirement>& wanted) {
  std::set<std::string> options;
  std::string undeclared;
  for (const python::Requirement& requirement : wanted) {
    if (requirement.source.empty()) undeclared += " " + shell_word(requirement.name);
    if (requirement.source == "pyproject.toml" && !requirement.group.empty())
      options.insert((requirement.is_extra ? " --extra " : " --group ") + requirement.group);
  }
  return cat("uv sync --no-install-workspace", join(options, ""),
             undeclared.empty() ? "" : " && uv pip install", undeclared);
}

bool detect(const Files& files) {
  return python::manager(files) == "uv";
}

void inspect(Inspection& inspection) {
  // `uv run` would first try to rebuild the project, with packages that it must download.
  if (inspection.is_offline) inspection.env.emplace("UV_NO_SYNC", "1");
  python::inspect(inspection, "uv.lock", install_command);
}

}  // namespace
}  // namespace for_uv

const Ecosystem uv{.name = "uv",
                   .programs = python::programs(),
                   .detect = for_uv::detect,
                   .suggest = python::suggest,
                   .inspect = for_uv::inspect,
                   .borrow = python::borrow};

}  // namespace cordon::ecosystems
