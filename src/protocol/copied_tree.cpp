#include "protocol/copied_tree.hpp"

#include <cerrno>

#include "base/text/strings.hpp"

namespace cordon::protocol {

std::vector<std::string> send_copy(int fd, const std::filesystem::path& source,
                                   const std::function<bool(const std::string&)>& is_wanted) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(source, error);
  if (error) throw std::system_error(error, cat("cannot read '", source, "'"));
  os::Beneath tree(real.parent_path());
  const std::string start = real.filename();
  const auto fail = [&](const std::string& path) {
    os::throw_errno(cat("cannot read '", real.parent_path() / path, "'"));
  };
  Outbox outbox;
  TreeSender sender(outbox, drain_to(fd, outbox));
  TreeEnd end;
  const auto send = [&](const std::string& path, bool is_folder) {
    if (!is_wanted(real.parent_path() / path)) return false;
    const std::string below = path.substr(std::min(start.size() + 1, path.size()));
    if (sender.any(tree, path, child_path(FileJob::top, below))) return is_folder;
    if (errno != EINVAL || path == start) fail(path);
    if (end.notes.size() < 20)
      end.notes.push_back(cat("'", path.substr(0, 4096), "' is not a regular file"));
    return false;
  };
  if (start.empty()) throw std::runtime_error("the root folder cannot be copied");
  if (send(start, std::filesystem::is_directory(real))) tree.walk(start, send, fail);
  sender.finish(end);
  return end.notes;
}

std::string name_of_copy(std::string_view source) {
  while (source.ends_with('/')) source.remove_suffix(1);
  return is_one_of(base_name(source), {".", ".."}) ? "" : std::string(base_name(source));
}

std::string renamed(const std::string& path, const std::string& name) {
  if (!is_plain_path(path) || !is_within(path, FileJob::top))
    throw Malformed("an entry came that was not asked for");
  return child_path(name, path.substr(std::min(FileJob::top.size() + 1, path.size())));
}

bool is_plain_path(std::string_view path) {
  return !contains_any(cat('/', path, '/'), {"//", "/./", "/../", {"\0", 1}});
}

}  // namespace cordon::protocol
