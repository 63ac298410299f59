#include "changes/access.hpp"

#include "base/document/documents.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "ecosystems/ecosystem.hpp"

namespace cordon::changes {

Current::Current(const Access& access, const std::stop_token& stop) : about(access.store.about()) {
  if (!about.is_copy) {
    throw Refusal(Code::invalid_request, "the sandbox has no scratch copy, and so no changes",
                  "open one with --mode scratch");
  }
  const std::vector<std::string> warnings =
      access.refresh ? access.refresh(stop) : std::vector<std::string>();
  lock = access.store.lock(stop);
  set = access.store.changes();
  append(set.warnings, warnings);
  if (const auto back = access.store.taken_back(); !back.empty())
    set.warnings.push_back(cat("the copy no longer has what was applied to ", quote(back[0]),
                               back.size() > 1 ? cat(" and ", back.size() - 1, " more") : "",
                               ", so apply takes that back"));
}

About about(const sandbox::Session& session) {
  const Policy& policy = session.plan().policy;
  About about{
      .workspace = policy.workspace, .hide = policy.hide, .disk_limit = policy.limits.disk.count};
  if (const workspace::Manifest* manifest = session.manifest()) {
    about.is_copy = true;
    about.borrowed = manifest->borrowed();
    about.owns_package_folders = manifest->owns_package_folders();
  }
  // A later run would borrow these.
  for (const ecosystems::Ecosystem* ecosystem : ecosystems::all()) {
    for (const std::string& name : ecosystem->installed_in) {
      const auto found = ecosystem->borrow(project::Files(policy.workspace), name);
      if (found && found->is_an_environment() && !has_item(about.borrowed, name))
        about.borrowed.push_back(name);
    }
  }
  return about;
}

const Access& Local::access() {
  const std::lock_guard lock(mutex_);
  if (access_) return *access_;
  const Store store(folder_.emplace().get());
  store.create(about(session_));
  if (auto* manifest = session_.manifest()) tracker_.emplace(session_, *manifest, store, false);
  const auto refresh = [this](const std::stop_token& stop) {
    if (tracker_) tracker_->look(Look::asked, stop);
    return std::vector<std::string>();
  };
  return access_.emplace(Access{store, sandbox::file_runner(session_), refresh});
}

std::vector<std::string> select(std::vector<Change>& changes,
                                const std::vector<std::string>& paths) {
  std::vector<std::string> normal;
  for (const std::string& given : paths) {
    std::string path = fs::path(given).lexically_normal();
    if (path.ends_with('/')) path.pop_back();
    const bool matches =
        any_of(changes, [&](const Change& change) { return is_within(change.path, path); });
    if (path != "." && !matches) {
      throw Refusal(Code::invalid_request, cat(quote(given), " is not among the changes"),
                    "name a path that the diff lists");
    }
    normal.push_back(std::move(path));
  }
  std::erase_if(changes, [&](const Change& change) {
    return !normal.empty() && none_of(normal, [&](const auto& path) {
      return path == "." || is_within(change.path, path);
    });
  });
  return normal;
}

std::string describe_conflict(const Applied& applied, const std::string& path) {
  std::vector<std::string> places;
  for (const ConflictingLines& lines : applied.lines) {
    if (lines.path == path)
      places.push_back(lines.first == lines.last ? cat(lines.first)
                                                 : cat(lines.first, '-', lines.last));
  }
  constexpr std::size_t most = 20;
  if (places.size() > most) {
    places.resize(most);
    places.emplace_back("more");
  }
  const bool is_one_line = places.size() == 1 && !contains(places[0], "-");
  return cat(quote(path), " changed on the host too",
             places.empty() ? ""
             : is_one_line  ? ", at line "
                            : ", at lines ",
             join(places, ", "));
}

document::Value to_value(const Diff& diff) {
  document::Value files = document::array();
  for (const FileChange& file : diff.files) {
    files.push(document::object({{"path", file.path},
                                 {"change", to_string(file.kind)},
                                 {"binary", file.is_binary},
                                 {"added_lines", file.added_lines},
                                 {"deleted_lines", file.deleted_lines}}));
  }
  document::Value value =
      document::object({{"schema", document::schema_version}, {"warnings", diff.warnings}});
  value.add("files", std::move(files));
  value.add("patch", diff.patch);
  if (valid_utf8(diff.patch) != diff.patch) value.add("patch_base64", to_base64(diff.patch));
  return value;
}

document::Value to_value(const Applied& applied) {
  return document::object({{"schema", document::schema_version},
                           {"conflicts", applied.conflicts},
                           {"lines", mapped(applied.lines,
                                            [](const ConflictingLines& lines) {
                                              return document::object({{"path", lines.path},
                                                                       {"first", lines.first},
                                                                       {"last", lines.last}});
                                            })},
                           {"written", applied.written},
                           {"merged", applied.merged},
                           {"withheld", applied.withheld},
                           {"refs", applied.refs},
                           {"warnings", applied.warnings}});
}

}  // namespace cordon::changes
