#include "git/ignore.hpp"

#include "base/text/strings.hpp"
#include "git/caller.hpp"

namespace cordon::git {

namespace {

using RuleFiles = std::map<std::string, std::string>;

/// The .gitignore files that bear on `paths`, for each trusted commit whose are not the work
/// tree's.
std::set<RuleFiles> other_rules(const Repository& repository, const std::string& prefix,
                                const std::vector<std::string>& paths,
                                std::vector<std::string> refs, const std::stop_token& stop) {
  append(refs, {"HEAD", "refs/remotes/origin/HEAD"});
  for (const char* name : {"main", "master", "develop", "trunk"})
    append(refs, {cat("refs/heads/", name), cat("refs/remotes/origin/", name)});
  std::erase_if(refs,
                [](const std::string& ref) { return ref.empty() || has_control_character(ref); });
  std::set<std::string> files{".gitignore"};
  for (const std::string& path : paths) {
    fs::path folder = fs::path(child_path(prefix, path)).parent_path();
    while (files.insert(folder / ".gitignore").second) folder = folder.parent_path();
  }
  std::erase_if(files, has_control_character);
  std::vector<std::string> names;
  for (const std::string& ref : refs) {
    names.push_back(ref + "^{commit}");
    for (const std::string& file : files) names.push_back(cat(ref, ':', file));
  }
  const auto contents = read_objects(repository, names, largest_config, stop);
  std::set<RuleFiles> all;
  for (auto next = contents.begin(); next != contents.end();) {
    const bool exists = next++->has_value();
    RuleFiles rules;
    for (const std::string& file : files) {
      if (const auto& text = *next++) rules[file] = *text;
    }
    if (exists) all.insert(std::move(rules));
  }
  RuleFiles own;
  for (const std::string& file : files) {
    if (auto text = read_plain(repository.work_tree / file, largest_config))
      own[file] = *std::move(text);
  }
  all.erase(own);
  return all;
}

}  // namespace

IgnoreRules rules_above(const Repository& repository, const fs::path& folder,
                        const std::stop_token& stop) {
  IgnoreRules rules{
      .excludes =
          cat(caller_settings(repository, stop).excludes, '\n',
              read_plain(repository.common_dir / "info/exclude", largest_config).value_or(""))};
  if (folder == repository.work_tree) return rules;
  for (const fs::path& name : folder.lexically_relative(repository.work_tree)) {
    const std::string file = child_path(rules.prefix, ".gitignore");
    if (const auto text = read_plain(repository.work_tree / file, largest_config))
      rules.files[file] = *text;
    rules.prefix = child_path(rules.prefix, name.native());
  }
  return rules;
}

std::set<std::string> ignored_among(const std::vector<std::string>& paths, const IgnoreRules& rules,
                                    const std::stop_token& stop) {
  if (paths.empty() || (rules.files.empty() && rules.excludes.empty()) ||
      !host::find_program("git"))
    return {};
  const OwnRepository git(stop);
  host::replace_file(git.paths().git_dir / "info/exclude", rules.excludes, 0600);
  // Git looks at what a path is. So the rules must not make a folder of what has become a file.
  const std::set<std::string_view> files(paths.begin(), paths.end());
  for (const auto& [path, text] : rules.files) {
    bool is_below_a_file = false;
    const std::string_view own = std::string_view(path).substr(
        std::min(path.size(), rules.prefix.size() + (rules.prefix.empty() ? 0 : 1)));
    for (auto end = own.find('/'); end != std::string_view::npos; end = own.find('/', end + 1))
      is_below_a_file = is_below_a_file || files.contains(own.substr(0, end));
    if (is_below_a_file) continue;
    const fs::path file = git.paths().work_tree / path;
    fs::create_directories(file.parent_path());
    host::replace_file(file, text, 0600);
  }
  // Without the dot, a name that starts with a colon would be a pattern.
  const std::string start = child_path(".", rules.prefix) + '/';
  std::string asked;
  for (const std::string& path : paths) asked += cat(start, path, '\0');
  const os::Fd input = host::unnamed_file();
  os::write_all(input.get(), asked, "cannot write a temporary file");
  const std::string answer = git.run({"check-ignore", "--no-index", "--stdin", "-z"}, input.get());
  std::set<std::string> ignored;
  for (const std::string_view path : split(answer, '\0'))
    ignored.emplace(path.substr(start.size()));
  return ignored;
}

std::vector<std::string> list_trusted_files(const Repository& repository, const fs::path& folder,
                                            Listing listing, const std::vector<std::string>& refs,
                                            const std::stop_token& stop,
                                            const std::function<void(std::string_view)>& visit,
                                            const std::function<void(const Unlisted&)>& unlisted) {
  std::vector<std::string> untracked;
  // A pattern for a folder matches only what is in it.
  list_files(repository, folder, listing, stop, visit, unlisted, [&](std::string_view path) {
    untracked.push_back(cat(path, path.ends_with('/') ? ".git" : ""));
  });
  if (untracked.empty()) return {};
  const std::string prefix =
      folder == repository.work_tree ? "" : folder.lexically_relative(repository.work_tree);
  std::set<std::string> ignored;
  for (const RuleFiles& files : other_rules(repository, prefix, untracked, refs, stop)) {
    IgnoreRules rules = rules_above(repository, folder, stop);
    rules.files = files;
    ignored.merge(ignored_among(untracked, rules, stop));
  }
  std::vector<std::string> left_out;
  for (const std::string& asked : untracked) {
    const std::string path = asked.substr(0, asked.size() - (asked.ends_with("/.git") ? 5 : 0));
    ignored.contains(asked) ? left_out.push_back(path) : visit(path);
  }
  return left_out;
}

}  // namespace cordon::git
