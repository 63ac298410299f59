#include "sandbox/fetch.hpp"

#include "base/text/strings.hpp"
#include "protocol/tree_receiver.hpp"

namespace cordon::sandbox {

std::vector<std::string> read_tree(const Runner& run, Stdin input, std::uint64_t bytes_left,
                                   std::uint64_t files_left, const TreeHandler& handler) {
  // The supervisor was asked to keep the bounds, but its frames are not trusted.
  return read_frames(run, std::move(input), [&](const protocol::Frame& frame) {
    if (frame.type == protocol::Type::tree_data) {
      if (frame.payload.size() > bytes_left) throw protocol::Malformed("too many bytes came");
      bytes_left -= frame.payload.size();
      handler.on_data(frame.payload);
    } else {
      if (files_left-- == 0) throw protocol::Malformed("too many files came");
      handler.on_entry(frame.as<protocol::TreeEntry>());
    }
  });
}

std::vector<std::string> fetch_tree(Session& session, const protocol::Fetch& wanted,
                                    const TreeHandler& handler, const std::stop_token& stop) {
  const auto run = [&](const Io& io) {
    return session.run({.argv = {"fetch"}}, io, stop,
                       {.longest = longest_file_work, .fetch = wanted});
  };
  return read_tree(run, {}, wanted.max_bytes, wanted.max_files, handler);
}

Fetched fetch(Session& session, const protocol::Fetch& wanted, const std::filesystem::path& folder,
              const std::string& below, const std::stop_token& stop) {
  protocol::TreeReceiver receiver(folder);
  std::set<std::string> paths;
  const auto begin = [&](protocol::TreeEntry entry) {
    if (entry.kind != protocol::TreeEntry::Kind::file || Glob::floating(".git").covers(entry.path))
      throw protocol::Malformed("an entry came that was not asked for");
    entry.mode = (entry.mode & 0111U) != 0 ? 0755 : 0644;
    entry.path = child_path(below, entry.path);
    receiver.begin(entry);
    paths.insert(entry.path);
  };
  auto notes = fetch_tree(session, wanted,
                          {begin, [&](std::string_view bytes) { receiver.write(bytes); }}, stop);
  receiver.finish();
  return {{paths.begin(), paths.end()}, std::move(notes)};
}

}  // namespace cordon::sandbox
