#include "changes/host_state.hpp"

#include <cerrno>

namespace cordon::changes {

FileState state_on_host(os::Beneath& tree, const std::string& path, Blobs* blobs) {
  using Kind = FileState::Kind;
  const auto status = tree.status(path);
  if (!status && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP)) return {};
  if (status && S_ISDIR(status->st_mode)) return {Kind::folder};
  const auto target = tree.link_target(path);
  const os::Fd file = tree.open_regular(path);
  if (!status || (!target && !file)) return {Kind::file, "unreadable"};
  const auto id_by = [&](auto& sink) {
    if (target) sink.add(*target);
    if (file) os::read_pieces(file.get(), [&](std::string_view bytes) { sink.add(bytes); });
    return sink.finish();
  };
  Hasher hasher;
  if (blobs != nullptr) blobs->begin();
  return {target                             ? Kind::link
          : (status->st_mode & S_IXUSR) != 0 ? Kind::executable
                                             : Kind::file,
          blobs != nullptr ? id_by(*blobs) : id_by(hasher)};
}

}  // namespace cordon::changes
