#include "git/ignore.hpp"

#include "git/caller.hpp"
#include "git/own_repository.hpp"
#include "text/strings.hpp"

namespace cordon::git {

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

}  // namespace cordon::git
