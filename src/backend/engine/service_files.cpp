#include "backend/engine/service_files.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <filesystem>
#include <functional>
#include <memory>

#include "backend/engine/engines.hpp"
#include "backend/engine/replies.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"

namespace cordon::backend {
namespace {

[[noreturn]] void fail_to_copy(const std::string& path, std::string_view cause,
                               const std::string& remedy = "use another image") {
  throw Refusal(Code::start_failed, cat("cannot copy the image's ", quote(path), ": ", cause),
                remedy);
}

/// Calls `visit` with each entry of the archive that the engine makes of `path`, and its content.
void read_from_container(const EngineFacts& engine, const std::string& container,
                         const std::string& path, std::uint64_t most_bytes,
                         const std::function<void(archive_entry*, std::string_view)>& visit) {
  const host::Completed tar = ask(engine, {"cp", cat(container, ':', path), "-"},
                                  {.timeout = std::chrono::minutes(5), .max_out = most_bytes});
  if (tar.out.size() > most_bytes)
    fail_to_copy(path, "it is larger than half of the memory limit", "raise --memory");
  // An image may declare a volume and have no folder there.
  if (!tar.ok() && contains_any(lowercase(tar.err),
                                {"could not find", "could not be found", "no such container:path"}))
    return;
  if (!tar.ok()) fail_to_copy(path, tar.status ? gist(tar.err) : "no answer in time");

  const std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
  archive_read_support_format_tar(reader.get());
  archive_read_support_format_empty(reader.get());
  archive_entry* entry = nullptr;
  int status = archive_read_open_memory(reader.get(), tar.out.data(), tar.out.size());
  // A name that the locale cannot spell draws a warning, and stays as it is.
  while (status >= ARCHIVE_WARN &&
         (status = archive_read_next_header(reader.get(), &entry)) != ARCHIVE_EOF) {
    if (status < ARCHIVE_WARN) break;
    std::string content(std::min<std::uint64_t>(archive_entry_size(entry), most_bytes), '\0');
    if (archive_read_data(reader.get(), content.data(), content.size()) != std::ssize(content))
      break;
    visit(entry, content);
  }
  if (status != ARCHIVE_EOF) fail_to_copy(path, "the engine's archive cannot be read");
}

/// Docker starts each with "./".
std::string name_in_volume(const char* name) {
  const std::string path = std::filesystem::path(cat('/', name)).lexically_normal();
  return join(split(path, '/'), "/");
}

void add_as_frames(protocol::Outbox& frames, const std::string& volume, archive_entry* entry,
                   std::string_view content) {
  using Kind = protocol::TreeEntry::Kind;
  if (archive_entry_pathname(entry) == nullptr) fail_to_copy(volume, "an entry has no name");
  protocol::TreeEntry made{.path = name_in_volume(archive_entry_pathname(entry)),
                           .mode = static_cast<std::uint16_t>(archive_entry_perm(entry)),
                           .modified_s = archive_entry_mtime(entry)};
  if (const char* first = archive_entry_hardlink(entry)) {
    made.kind = Kind::link;
    made.link_target = child_path(volume, name_in_volume(first));
  } else if (const char* target = archive_entry_symlink(entry)) {
    made.kind = Kind::link;
    made.link_target = target;
  } else if (archive_entry_filetype(entry) == AE_IFDIR) {
    made.kind = Kind::folder;
  } else if (archive_entry_filetype(entry) != AE_IFREG) {
    return;
  }
  if (made.path.empty()) return;
  frames.add(made);
  for (std::size_t at = 0; at < content.size(); at += protocol::chunk_size)
    frames.add(protocol::Type::tree_data, content.substr(at, protocol::chunk_size));
}

}  // namespace

std::optional<std::vector<std::string>> recall_capable_programs(const std::string& image_id) {
  return recall<std::vector<std::string>>("capable programs\n" + image_id);
}

void remember_capable_programs(const std::string& image_id, const std::vector<std::string>& paths) {
  remember("capable programs\n" + image_id, paths);
}

std::map<std::string, std::string> service_files(const EngineFacts& engine,
                                                 const std::string& container,
                                                 const policy::Plan& plan) {
  std::map<std::string, std::string> files;
  const std::uint64_t most = plan.setup.writable_size;
  for (const std::string& path : plan.image.capable_programs.value_or(std::vector<std::string>())) {
    read_from_container(engine, container, path, most,
                        [&](archive_entry*, std::string_view content) { files[path] = content; });
  }
  for (const auto& volume : plan.setup.volume_contents) {
    protocol::Outbox frames;
    read_from_container(engine, container, volume.first + "/.", most,
                        [&](archive_entry* entry, std::string_view content) {
                          add_as_frames(frames, volume.first, entry, content);
                        });
    files[volume.second] = frames.pending();
  }
  return files;
}

std::string service_files_stamp(const policy::Plan& plan) {
  return cat(protocol::encode(plan.setup.volume_contents),
             join(plan.image.capable_programs.value_or(std::vector<std::string>()), "\n"));
}

}  // namespace cordon::backend
