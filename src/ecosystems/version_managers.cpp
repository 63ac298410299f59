// asdf, mise and Volta keep every tool in the same way: a folder for each name, and in it one for
// each version. Their shims are never run.
#include "base/host/environment.hpp"
#include "base/model/refusal.hpp"
#include "ecosystems/ecosystem.hpp"
#include "importers/version_files.hpp"

namespace cordon::ecosystems {
namespace {

struct VersionManager {
  std::filesystem::path shims;
  std::filesystem::path installs;
};

std::vector<VersionManager> version_managers() {
  const auto asdf = Home{"ASDF_DATA_DIR", ".asdf"}.path();
  const std::filesystem::path mise =
      host::variable("MISE_DATA_DIR")
          .value_or(Home{"XDG_DATA_HOME", ".local/share"}.path() / "mise");
  const auto volta = Home{"VOLTA_HOME", ".volta"}.path();
  return {{asdf / "shims", asdf / "installs"},
          {mise / "shims", mise / "installs"},
          {volta / "bin", volta / "tools/image"}};
}

/// As written, and then in numbers. A file that cannot be read states nothing.
Words pinned_in(const Files& files, const Installable& tool, const Ecosystem* owner) {
  std::vector<Tool> stated;
  succeeds([&] { stated = importers::read_version_files(files); });
  if (owner != nullptr && owner->versions != nullptr)
    succeeds([&] { append(stated, owner->versions(files)); });
  for (const Tool& one : stated) {
    if (one.kind == Tool::Kind::pin && !one.version.empty() && installable(one.name) == &tool)
      return {one.version, tool.read_version(one.version).value_or(one.version)};
  }
  return {};
}

std::filesystem::path installed_by(const VersionManager& manager, const Installable& tool,
                                   const Words& versions, const std::string& program) {
  Words names = tool.other_names;
  names.push_back(tool.name);
  for (const std::string& version : versions) {
    for (const std::string& name : names) {
      // asdf has Go one folder further down.
      for (const std::string& bin : {std::string("bin"), tool.name + "/bin"}) {
        auto found = select_version(manager.installs / name, version, program, bin);
        if (!found.empty()) return found;
      }
    }
  }
  return {};
}

}  // namespace

void follow_version_managers(const Files& files, const std::string& program,
                             Candidates& candidates) {
  const Installable* tool = installable_with(program);
  if (tool == nullptr) return;
  for (const VersionManager& manager : version_managers()) {
    if (!std::filesystem::is_directory(manager.installs)) continue;
    for (Candidate& one : candidates) {
      if (one.path.parent_path() != manager.shims) continue;
      Words usual = pinned_in(Files(host::home_folder().value_or("/nonexistent")), *tool, nullptr);
      succeeds([&] {
        const document::Value voltas =
            document::parse(text_of(manager.installs.parent_path() / "user/platform.json"));
        usual = {voltas[tool->name]["runtime"].text()};
      });
      if (usual.empty()) usual = {""};
      one.path = installed_by(manager, *tool, usual, program);
    }
    const auto chosen =
        installed_by(manager, *tool, pinned_in(files, *tool, with_tool(program)), program);
    if (!chosen.empty()) candidates.insert(candidates.begin(), {chosen});
  }
}

}  // namespace cordon::ecosystems
