// What pip, uv and Poetry share: the manifests, the test runners and the interpreter.
#pragma once

#include "ecosystems/ecosystem.hpp"

namespace cordon::ecosystems::python {

/// Adds what the three have in common.
Ecosystem completed(Ecosystem own);

/// As PyPI compares names: "Foo_Bar" is "foo-bar".
std::string normal_name(std::string_view name);

struct Requirement {
  std::string name;
  std::string range;
  std::string marker;
  std::string source;  ///< The file that declares it.
  /// The extra or group for tests that it is in. Empty for what the code itself needs.
  std::string group;
  bool is_extra = false;
  std::string line;            ///< As pip takes it.
  bool is_constraint = false;  ///< It limits the version of a package, and does not ask for it.
  bool is_of_task = false;     ///< tox or Hatch would install it. Its line alone has the range.
};
/// People list these beside what tests import, and tests run without them.
bool is_development_tool(const std::string& name);
/// What the code and its tests need. Linters and the like are left out.
std::vector<Requirement> requirements(const Files& files);
std::vector<Requirement> constraints(const Files& files);

Words usual_lists();
/// Those of them that are there.
Words requirement_files(const Files& files);
/// For a line of such a file that is this option, as in "-r a.txt" or "--requirement=a.txt".
std::optional<std::string> option_value(std::string_view line, std::string_view letter,
                                        std::string_view name);
/// All that the project itself declares for its code, its tests, and these extras and groups.
std::vector<Requirement> declared(const Files& files, std::string_view extras,
                                  const Words& groups = {});

/// For `environment.python`: a name with extras and a range, or a folder that starts with ".".
bool is_package(std::string_view line);
bool is_group(std::string_view name);
/// What the config's `packages` ask of the project in this folder.
struct Asked {
  std::string lines;
  std::map<std::string, std::string> folders;  ///< Their extras, as "[a,b]".
  Words extras;                                ///< Its own.
};
Asked asked_of(const Files& files, const project::Config& config);
Purpose purpose(const Files& files, const Call& call);

struct LocalFolder {
  std::string path;
  std::string extras;  ///< As "[a,b]", or empty.
};
/// For a requirement such as "-e ../lib[a]" or "lib @ file:../lib".
std::optional<LocalFolder> local_folder(const Files& files, std::string_view line);
/// Those that the manifests and the usual lists name.
std::vector<LocalFolder> local_folders(const Files& files);
bool is_an_archive(std::string_view path);
/// In its normal form. Empty if that cannot be read without running setup.py.
std::string project_name(const Files& files);
/// An argument of `setup()` that is a plain string, or empty.
std::string setup_argument(const Files& files, const std::string& name);
/// Where the project's packages are, if not in its root.
std::string folder_of_packages(const Files& files);
std::vector<Tool> versions(const Files& files);

/// Whether an environment marker holds on Linux with this Python. False if that cannot be told.
bool marker_holds(std::string_view marker, const std::string& python_version);

Suggestion suggest(const Files& files);

/// Whether the installation of this interpreter of the caller's has them all, in their ranges.
bool has_packages(const fs::path& interpreter, std::vector<Requirement> wanted);

/// A command. `options` start with a blank.
std::string pip_install(const std::string& options);
/// Makes the virtual environment, with `tool` beside it if the base lacks that.
Recipe recipe(const std::string& tool = {}, const std::string& version = {});
/// Lets the project in `folder` be installed once its sources are there.
void add_own_package(Recipe& recipe, const Files& files, const std::string& folder,
                     const std::string& extras = {});
/// Adds a command that installs these lines, and pytest if the config runs it.
void add_lines(Recipe& recipe, const Files& files, const project::Config& config,
               std::string lines);
/// What tox or Hatch would install, and the lockfile lacks.
std::string unlocked_lines(const Files& files, const document::Value& lock);

/// Takes out of a borrowed virtual environment what the code imports and no manifest accounts for,
/// and old copies of the project's own packages. `records` has each package's *.dist-info by name.
void leave_out_undeclared(Inspection& inspection, const std::map<std::string, std::string>& records,
                          const std::string& lockfile);

/// Takes out each borrowed extension module that is older than its source.
void leave_out_old_extensions(Inspection& inspection);

/// `install` gives the command that brings the absent requirements. `lockfile` may be empty.
void inspect(Inspection& inspection, const std::string& lockfile,
             const std::function<std::string(const std::vector<Requirement>&)>& install);

}  // namespace cordon::ecosystems::python
