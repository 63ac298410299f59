#include "project/load.hpp"

#include <system_error>

#include "base/document/value.hpp"
#include "base/host/files.hpp"
#include "base/model/refusal.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "git/command.hpp"
#include "policy/cluster.hpp"
#include "policy/validate.hpp"
#include "project/files.hpp"
#include "project/not_run.hpp"
#include "workspace/workspace.hpp"

namespace cordon::project {
namespace {

namespace fs = std::filesystem;
using Reader = std::function<std::optional<std::string>(const std::string& path)>;

Reader commit_reader(const Policy& policy, const std::string& commit, const std::string& ref,
                     const std::stop_token& stop) {
  const git::Repository repository = require_repository(policy, "--config-from");
  return [=](const std::string& path) -> std::optional<std::string> {
    const std::string below =
        (policy.workspace / path).lexically_normal().lexically_relative(repository.work_tree);
    auto blob =
        host::capture(git::command(repository, {"cat-file", "blob", cat(commit, ":", below)}),
                      {.stop = stop, .max_out = document::max_document});
    // One that is too large is refused by the parser.
    if (blob.ok() || blob.out.size() > document::max_document) return std::move(blob.out);
    const auto listed =
        host::capture(git::command(repository, {"ls-tree", commit, "--", below}), {.stop = stop});
    if (listed.ok() && listed.out.empty()) return std::nullopt;
    throw document::Invalid(
        cat("git cannot read ", quote(path), " at ", quote(ref), ": ", trim(blob.err)));
  };
}

Reader tree_reader(const Policy& policy) {
  return [files = Files::of(policy)](const std::string& path) -> std::optional<std::string> {
    // Only the operator can name a file outside the workspace.
    if (!path.starts_with('/')) return files.read(path, document::max_document);
    if (!host::status_of(path)) return std::nullopt;
    try {
      return host::read_file(path, document::max_document);
    } catch (const std::system_error& error) {
      throw document::Invalid(error.what());
    }
  };
}

/// Relative to the workspace if it is inside, since a link there is the repository's word.
std::string config_path(const Policy& policy, const fs::path& file) {
  const fs::path path = fs::absolute(file).lexically_normal();
  return is_within(path.native(), policy.workspace.native())
             ? path.lexically_relative(policy.workspace)
             : path;
}

}  // namespace

Policy sandboxed_policy(Policy policy, Mode default_mode) {
  policy.mode = policy::mode_of(policy, default_mode);
  if (policy.mode == Mode::danger_full_access) {
    throw Refusal(Code::policy_denied, "mode: a repository's commands run only in a container",
                  "leave out --mode");
  }
  policy::resolve(policy);
  try {
    policy.workspace = workspace::find_workspace(policy.workspace);
  } catch (const Refusal& refusal) {
    throw NotRun(Basis::no_worktree, refusal.what(), refusal.reason());
  }
  return policy;
}

std::optional<Config> load_config(const Policy& policy, const ConfigSource& source,
                                  const std::stop_token& stop) {
  const std::string commit = source.git_ref.empty()
                                 ? ""
                                 : resolve_commit(require_repository(policy, "--config-from"),
                                                  source.git_ref, "--config-from", stop);
  const Reader read =
      commit.empty() ? tree_reader(policy) : commit_reader(policy, commit, source.git_ref, stop);
  std::vector<std::string> names(workspace::config_names.begin(), workspace::config_names.end());
  if (!source.file.empty()) names = {config_path(policy, source.file)};
  const std::string where = source.git_ref.empty() ? "" : " at " + quote(source.git_ref);

  std::optional<std::pair<std::string, std::string>> found;
  for (const std::string& name : names) {
    auto content = read(name);
    if (content && found)
      throw document::Invalid(
          cat("both ", found->first, " and ", name, " exist", where, "; keep one"));
    if (content) found.emplace(name, *std::move(content));
  }
  if (!found && source.file.empty() && where.empty()) return std::nullopt;
  if (!found) throw NotRun(Basis::no_config, cat("there is no ", names[0], where));
  try {
    Config config = parse_config(found->second, found->first);
    config.commit = commit;
    return config;
  } catch (const document::Invalid& error) {
    throw document::Invalid(cat(found->first, where, ": ", error.what()));
  }
}

Tree tree_of(const Files& files) {
  const auto list = [files](const std::string& folder) {
    const std::string start = folder.empty() ? "" : folder + '/';
    std::vector<std::string> paths;
    const std::vector<std::string>& all = files.list();
    for (auto next = std::lower_bound(all.begin(), all.end(), start);
         next != all.end() && next->starts_with(start);) {
      const auto slash = next->find('/', start.size());
      if (slash == std::string::npos) paths.push_back(*next);
      // "0" is the character after the slash.
      next = slash == std::string::npos
                 ? next + 1
                 : std::lower_bound(next, all.end(), next->substr(0, slash) + '0');
    }
    return paths;
  };
  return {list, [files](const std::string& path) {
            return files.is_listed(path) ? files.read(path, document::max_document) : std::nullopt;
          }};
}

Tree tree_at(const Policy& policy, const std::string& commit) {
  const git::Repository repository = require_repository(policy, "--config-from");
  const std::string top =
      path_from("", policy.workspace.lexically_relative(repository.work_tree).native());
  // One call for each folder, so that a file which is not there costs nothing.
  const auto known = std::make_shared<std::map<std::string, std::vector<std::string>>>();
  const auto list = [=](const std::string& folder) {
    const auto [entry, is_new] = known->try_emplace(folder);
    if (!is_new) return entry->second;
    const auto listed = host::capture(
        git::command(repository, {"ls-tree", "-z", cat(commit, ":", child_path(top, folder))}), {});
    for (const auto line : split(listed.out, '\0')) {
      if (line.starts_with("100"))
        entry->second.push_back(child_path(folder, line.substr(line.find('\t') + 1)));
    }
    return entry->second;
  };
  return {list, [list, read = commit_reader(policy, commit, commit, {})](const std::string& path) {
            return has_item(list(folder_of(path)), path) ? read(path) : std::nullopt;
          }};
}

git::Repository require_repository(const Policy& policy, std::string_view flag) {
  auto repository = git::open_enclosing(policy.workspace);
  if (!repository) {
    throw NotRun(Basis::no_worktree, cat(flag, " needs git, and ", quote(policy.workspace.native()),
                                         " is not in a git work tree"));
  }
  return *std::move(repository);
}

std::string fetch_advice(const git::Repository& repository) {
  return host::status_of(repository.common_dir / "shallow")
             ? "the clone is shallow: raise its fetch depth (fetch-depth: 0, or GIT_DEPTH: 0)"
             : "check the name, and that it was fetched (in CI, with enough fetch depth)";
}

std::string resolve_commit(const git::Repository& repository, const std::string& ref,
                           std::string_view flag, const std::stop_token& stop) {
  if (!ref.starts_with('-') && !has_control_character(ref)) {
    const auto parsed =
        host::capture(git::command(repository, {"-c", "core.warnAmbiguousRefs=true", "rev-parse",
                                                "--verify", ref + "^{commit}"}),
                      {.stop = stop});
    // Git would prefer a tag, which whoever made the change may be able to push.
    if (contains(parsed.err, "is ambiguous")) {
      throw NotRun(Basis::config_error,
                   cat(flag, ": ", quote(ref),
                       " is ambiguous; give its full name, as in refs/remotes/origin/main"));
    }
    if (parsed.ok() && !parsed.out.starts_with('^')) return std::string(trim(parsed.out));
  }
  throw NotRun(Basis::config_error,
               cat(flag, ": ", quote(ref), " is not a commit here; ", fetch_advice(repository)));
}

}  // namespace cordon::project
