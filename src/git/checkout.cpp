#include "git/checkout.hpp"

#include "base/host/files.hpp"
#include "base/model/refusal.hpp"
#include "base/os/beneath.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "git/command.hpp"
#include "git/lfs.hpp"
#include "git/objects.hpp"

namespace cordon::git {
namespace {

/// Empty if the repository has no such commit.
std::string full_commit_id(const Repository& repository, const std::string& commit,
                           const std::stop_token& stop) {
  if (commit.starts_with('-')) return "";
  return answer_of(repository, {"rev-parse", "--verify", commit + "^{commit}"}, stop);
}

/// A git folder with the refs of `source` and a detached HEAD, and no objects yet.
Repository create_like(const Repository& source, const std::string& commit, const fs::path& folder,
                       const std::stop_token& stop) {
  fs::create_directories(folder);
  const fs::path git_dir = fs::canonical(folder) / ".git";
  for (const char* name : {"objects/info", "objects/pack", "refs/heads", "refs/tags", "info"})
    fs::create_directories(git_dir / name);
  host::replace_file(git_dir / "HEAD", commit + "\n", 0644);

  std::vector<Setting> settings = harmless_settings(source);
  // The new work tree is whole, and its refs are in a file.
  std::erase_if(settings, [](const Setting& setting) {
    return setting.key == "refstorage" || setting.key.starts_with("sparse");
  });
  host::replace_file(git_dir / "config", write_config(settings), 0644);
  for (const char* name : {"shallow", "info/exclude", "info/attributes"}) {
    if (const auto text = read_plain(source.common_dir / name, 64U << 20U))
      host::replace_file(git_dir / name, *text, 0644);
  }

  std::string refs;
  for_each_record(command(source, {"for-each-ref", "--format=%(objectname) %(refname)%00",
                                   "refs/heads", "refs/tags", "refs/remotes"}),
                  stop, [&](std::string_view line) { refs += cat(trim(line), '\n'); });
  host::replace_file(git_dir / "packed-refs", refs, 0644);
  return {git_dir.parent_path(), git_dir, git_dir};
}

/// A sandbox is shown only the alternates of its top-level repository, so a submodule needs copies.
void copy_objects(const Repository& source, const Repository& made, const std::stop_token& stop) {
  os::Beneath(source.common_dir).walk("objects", [&](const std::string& path, bool is_folder) {
    if (stop.stop_requested()) throw Interrupted();
    if (!holds_objects(path.substr(path.find('/') + 1))) return false;
    if (is_folder) {
      fs::create_directory(made.git_dir / path);
    } else if (fs::is_regular_file(fs::symlink_status(source.common_dir / path))) {
      fs::copy_file(source.common_dir / path, made.git_dir / path);
    }
    return true;
  });
}

/// In the work tree, or else where git keeps one that has since been moved or removed.
std::vector<Repository> submodule_sources(const Repository& source, const Repository& made,
                                          const std::string& path,
                                          const std::vector<fs::path>& areas) {
  std::vector<Repository> found;
  if (auto nested = open_nested(source.work_tree / path, areas)) found.push_back(*nested);
  const auto listed = read_plain(made.work_tree / ".gitmodules", largest_config);
  for (const Setting& setting : parse_config(listed.value_or("")).settings) {
    if (setting.key != "path" || setting.value != path || !setting.subsection) continue;
    for (const fs::path& owner : {source.git_dir, source.common_dir}) {
      const auto kept = host::real_path(owner / "modules" / *setting.subsection);
      if (kept && is_within(kept->native(), owner.native()) &&
          !host::status_of(*kept / "commondir"))
        found.push_back({made.work_tree / path, *kept, *kept});
    }
  }
  return found;
}

/// A partial clone fetches a file when git needs it, but Cordon lets git fetch nothing.
void require_all_files(const Repository& made, const std::stop_token& stop) {
  const std::string listed = run(
      command(made, {"rev-list", "--objects", "--no-walk", "--quiet", "--missing=print", "HEAD"}),
      "", stop);
  if (listed.empty()) return;
  const std::string commit(trim(read_plain(made.git_dir / "HEAD", 100).value_or("")));
  throw Refusal(
      Code::invalid_request,
      cat("this clone is partial, and lacks files of the commit ", commit.substr(0, 12)),
      cat("run 'git archive ", commit.substr(0, 12), " > /dev/null', which fetches them"));
}

void fill_work_tree(const Repository& source, const Repository& made,
                    const std::vector<fs::path>& areas, const std::stop_token& stop) {
  require_all_files(made, stop);
  host::Argv arguments = filters_switched_off(made, stop);
  append(arguments, {"-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "read-tree",
                     "--reset", "-u", "--no-recurse-submodules", "HEAD"});
  for_each_record(command(made, arguments), stop, [](std::string_view) {});
  fill_in_pointers(source, made, stop);

  for (const auto& [path, commit] : list_submodules(made, made.work_tree, stop)) {
    if (host::real_path(made.work_tree / path) != made.work_tree / path) continue;
    for (const Repository& submodule : submodule_sources(source, made, path, areas)) {
      const bool borrows =
          host::status_of(submodule.common_dir / "objects/info/alternates").has_value();
      if (borrows || full_commit_id(submodule, commit, stop).empty()) continue;
      const Repository inner = create_like(submodule, commit, made.work_tree / path, stop);
      copy_objects(submodule, inner, stop);
      fill_work_tree(submodule, inner, areas, stop);
      break;
    }
  }
}

}  // namespace

void check_out(const Repository& repository, const std::string& commit, const fs::path& folder,
               const std::stop_token& stop) {
  const std::string id = full_commit_id(repository, commit, stop);
  if (id.empty()) {
    throw Refusal(Code::invalid_request, cat(quote(commit), " is not a commit here"),
                  "check the name, and that it was fetched");
  }
  const Repository made = create_like(repository, id, folder, stop);
  host::replace_file(made.git_dir / "objects/info/alternates",
                     cat(repository.common_dir / "objects", '\n'), 0644);
  // Git itself would follow any of them, and so check out another repository's files.
  if (const auto refused = find_alternates(made).refused; !refused.empty()) {
    throw Refusal(Code::invalid_request,
                  cat("workspace: it borrows objects from ", quote(refused[0]),
                      ", which Cordon does not follow"),
                  "if you trust that, run 'git repack -a -d' and delete objects/info/alternates");
  }
  fill_work_tree(repository, made, {repository.work_tree, repository.common_dir}, stop);
}

}  // namespace cordon::git
