#include "ecosystems/python.hpp"
#include "host/environment.hpp"
#include "text/hash.hpp"
#include "text/strings.hpp"

namespace cordon::ecosystems {
namespace for_poetry {
namespace {

std::string install_command(const std::vector<python::Requirement>& wanted) {
  const auto extra = std::find_if(wanted.begin(), wanted.end(), [](auto& r) { return r.is_extra; });
  return cat("POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-root",
             extra == wanted.end() ? "" : " --extras " + extra->group);
}

/// Poetry marks a project's environment with the first six bytes of the hash of its path.
std::string mark_of(const std::string& folder) {
  return replace_all(replace_all(to_base64(sha256(folder).substr(0, 6)), "+", "-"), "/", "_");
}

bool detect(const Files& files) {
  return python::manager(files) == "poetry";
}

void inspect(Inspection& inspection) {
  python::inspect(inspection, "poetry.lock", install_command);
}

void lend(const Files& files, Loan& loan) {
  namespace fs = std::filesystem;
  const fs::path cache =
      host::variable("XDG_CACHE_HOME").value_or(host::home_folder().value_or("/") / ".cache");
  const fs::path all =
      host::variable("POETRY_VIRTUALENVS_PATH").value_or(cache / "pypoetry/virtualenvs");
  fs::path chosen;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(all, absent)) {
    if (contains(entry.path().filename().native(), cat("-", mark_of(files.root()), "-py")))
      chosen = std::max(chosen, entry.path());
  }
  if (chosen.empty() || files.has(".venv")) return;
  loan.programs.push_back(chosen / "bin/python3");
  loan.env["VIRTUAL_ENV"] = chosen;
}

}  // namespace
}  // namespace for_poetry

const Ecosystem poetry{.name = "Poetry",
                       .programs = python::programs(),
                       .detect = for_poetry::detect,
                       .suggest = python::suggest,
                       .inspect = for_poetry::inspect,
                       .borrow = python::borrow,
                       .lend = for_poetry::lend};

}  // namespace cordon::ecosystems
