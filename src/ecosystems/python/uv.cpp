
#include "ecosystems/python/python.hpp"

namespace cordon::ecosystems::uv {
namespace {

/// The options that bring the extras and groups for tests.
std::string selection(const std::vector<python::Requirement>& wanted) {
  std::set<std::string> options;
  for (const python::Requirement& requirement : wanted) {
    if (requirement.source == "pyproject.toml" && !requirement.group.empty() &&
        !requirement.is_of_task)
      options.insert((requirement.is_extra ? " --extra " : " --group ") +
                     shell_word(requirement.group));
  }
  return join(options, "");
}

/// Installing the project itself would run its code on the host.
std::string install_command(const std::vector<python::Requirement>& wanted) {
  std::string undeclared;
  for (const python::Requirement& requirement : wanted) {
    if (requirement.source.empty()) undeclared += " " + shell_word(requirement.name);
  }
  return cat("uv sync --no-install-workspace", selection(wanted),
             undeclared.empty() ? "" : " && uv pip install", undeclared);
}

void inspect(Inspection& inspection) {
  // `uv run` would first try to rebuild the project, with packages that it must download.
  if (inspection.is_offline) inspection.env.emplace("UV_NO_SYNC", "1");
  python::inspect(inspection, "uv.lock", install_command);
}

/// With the extras and groups of the config's that this project has.
std::vector<python::Requirement> wanted_by(const Files& files, const project::Config& config) {
  std::vector<python::Requirement> wanted = python::requirements(files);
  const document::Value pyproject = files.toml("pyproject.toml");
  for (const std::string& extra : python::asked_of(files, config).extras) {
    if (pyproject["project"]["optional-dependencies"].find(extra) != nullptr)
      wanted.push_back({.source = "pyproject.toml", .group = extra, .is_extra = true});
  }
  for (const std::string& group : config.python_groups) {
    if (pyproject["dependency-groups"].find(group) != nullptr)
      wanted.push_back({.source = "pyproject.toml", .group = group});
  }
  return wanted;
}

Recipe recipe(const Files& files, const project::Config& config) {
  Recipe made = python::recipe("uv");
  made.use.env["UV_PROJECT_ENVIRONMENT"] = made.use.env["VIRTUAL_ENV"];
  made.fetch_env = {{"UV_PYTHON_DOWNLOADS", "never"},
                    {"UV_PYTHON", made.use.env["VIRTUAL_ENV"]},
                    {"UV_COMPILE_BYTECODE", "1"}};
  for (const char* name : {"pyproject.toml", "uv.lock"}) made.add_manifest(files, name);
  made.add_input(files, "uv.toml");
  const document::Value lock = files.toml("uv.lock");
  std::string own;
  for (const document::Value& package : lock["package"].items()) {
    const document::Value& source = package["source"];
    made.add_input(files, path_from("", source["path"].text()));
    for (const std::string kind : {"editable", "directory", "virtual"}) {
      if (source.find(kind) == nullptr) continue;
      const std::string folder = path_from("", source[kind].text());
      made.add_manifest(files, child_path(folder, "pyproject.toml"));
      own += " --no-install-package " + shell_word(package["name"].text());
      if (kind != "virtual") python::add_own_package(made, files, folder);
    }
  }
  for (std::string& command : made.use.install) command += " --no-deps";
  // The lockfile holds each file's address, so a mirror gets only the versions and hashes.
  // `uv pip` does not read UV_NO_BUILD.
  const std::string options = " --frozen --all-packages" + selection(wanted_by(files, config));
  made.commands.push_back(
      cat(R"(if [ -z "$CORDON_MIRROR_PIP" ]; then uv sync --inexact)", options, own,
          "; else uv export --quiet -o /tmp/locked.txt", options,
          replace_all(own, "--no-install-", "--no-emit-"),
          " && uv pip install ${UV_NO_BUILD:+--no-build} --no-deps -r /tmp/locked.txt; fi"));
  python::add_lines(made, files, config, python::unlocked_lines(files, lock));
  return made;
}

}  // namespace

extern const Ecosystem ecosystem =
    python::completed({.name = "uv", .inspect = inspect, .recipe = recipe});

}  // namespace cordon::ecosystems::uv
