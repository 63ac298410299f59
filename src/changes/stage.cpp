#include "changes/stage.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "base/host/environment.hpp"
#include "base/model/refusal.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "changes/host_state.hpp"

namespace cordon::changes {
namespace {

constexpr std::string_view stage_prefix = ".cordon-";
constexpr const char* contents_name = "contents";

fs::path make_stage(const fs::path& root) {
  fs::path path = root / cat(stage_prefix, host::new_id());
  if (::mkdir(path.c_str(), 0700) == 0) return path;
  throw Refusal(Code::invalid_request,
                cat("cannot write ", quote(root.native()), ": ", os::error_text(errno)),
                "nothing was written; mend that, and try again");
}

bool is_a_stage(os::Beneath& tree, const std::string& name) {
  const auto status = name.starts_with(stage_prefix) ? tree.status(name) : std::nullopt;
  return status && name.size() == stage_prefix.size() + 16 &&
         name.find_first_not_of("0123456789abcdef", stage_prefix.size()) == std::string::npos &&
         S_ISDIR(status->st_mode) && (status->st_mode & 0777U) == 0700 &&
         status->st_uid == ::geteuid();
}

}  // namespace

Stage::Stage(const fs::path& root)
    : path_(make_stage(root)), files_(path_), fd_(files_.open_folder("")) {
  const os::Fd rules(::openat(fd(), ".gitignore", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  os::write_some(rules.get(), "*\n");
}

void Stage::note_contents(const std::set<std::string>& ids) const {
  host::replace_file(path_ / contents_name, join(ids, "\n"), 0600);
}

std::vector<std::string> Stage::remove_abandoned(const fs::path& root) {
  std::vector<std::string> warnings;
  os::Beneath tree(root);
  for (const os::FolderEntry& entry : os::list_folder(tree.open_folder(""))) {
    if (!is_a_stage(tree, entry.name)) continue;
    const auto noted = tree.read(child_path(entry.name, contents_name), SIZE_MAX / 2);
    const std::string text = noted.value_or("");
    const auto lines = split(text, '\n');
    const std::set<std::string_view> ids(lines.begin(), lines.end());
    const std::string rescued = "cordon-saved-" + entry.name.substr(stage_prefix.size());
    std::size_t count = 0;
    tree.walk(entry.name, [&](const std::string& path, bool is_folder) {
      if (is_folder || !noted || is_one_of(base_name(path), {contents_name, ".gitignore"}) ||
          ids.contains(state_on_host(tree, path).id))
        return true;
      if (count++ == 0) fs::create_directory(root / rescued);
      const os::Fd folder = os::Beneath(root).open_folder(rescued);
      const auto place = tree.locate(path);
      if (::renameat(place.folder, place.name.c_str(), folder.get(), cat(count).c_str()) != 0)
        os::throw_errno(cat("cannot move ", quote(path)));
      return true;
    });
    if (count > 0)
      warnings.push_back(
          cat("what was saved just as an apply was killed is now in ", quote(rescued)));
    host::remove_tree(root / entry.name);
  }
  return warnings;
}

}  // namespace cordon::changes
