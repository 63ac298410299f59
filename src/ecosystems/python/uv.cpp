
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

constexpr const char* download_sources = R"py(import hashlib, sys, urllib.request
for address, pinned in zip(sys.argv[1::2], sys.argv[2::2]):
    content = urllib.request.urlopen(address).read()
    if "sha256:" + hashlib.sha256(content).hexdigest() != pinned: sys.exit("Hash mismatch for " + address)
    open("/cordon-deps/sources/" + address.split("/")[-1], "wb").write(content))py";

/// The lockfile says all that such a package needs, so none of its code must run with a network.
/// Returns the options that leave them out.
std::string build_sources_offline(Recipe& recipe, const document::Value& lock,
                                  const std::string& selected) {
  std::string options;
  std::string archives;
  for (const document::Value& package : lock["package"].items()) {
    const std::string& address = package["sdist"]["url"].text();
    const std::string& name = package["name"].text();
    if (!package["wheels"].items().empty() ||
        !address.starts_with("https://files.pythonhosted.org/") || !python::is_group(name))
      continue;
    options += " --no-install-package " + name;
    archives += cat(" $(grep -qi '^", name, "==' /tmp/wanted.txt && echo ", shell_word(address),
                    " ", shell_word(package["sdist"]["hash"].text()), ")");
  }
  if (options.empty()) return "";
  recipe.scripts = {.are_needed = R"sh([ -n "$(ls /cordon-deps/sources)" ])sh",
                    .commands = {"python3 -m pip install --no-index --no-deps --no-build-isolation "
                                 "/cordon-deps/sources/*"}};
  recipe.commands.push_back(cat(
      R"(mkdir /cordon-deps/sources; [ -z "$UV_NO_BUILD" ] || [ -n "$CORDON_MIRROR_PIP" ] || { )",
      "uv export --quiet -o /tmp/wanted.txt", selected,
      " && python3 -m pip install setuptools wheel && python3 -c ", shell_word(download_sources),
      archives, "; }"));
  return cat("${UV_NO_BUILD:+", options, "}");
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
  const std::string sources = build_sources_offline(made, lock, options);
  made.commands.push_back(
      cat(R"(if [ -z "$CORDON_MIRROR_PIP" ]; then uv sync --inexact)", options, own, " ", sources,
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
