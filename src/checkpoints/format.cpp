#include "checkpoints/format.hpp"

#include <algorithm>

#include "base/text/strings.hpp"
#include "protocol/copied_tree.hpp"

namespace cordon::checkpoints {
namespace {

constexpr std::string_view first_line = "cordon checkpoint 1\n";

/// The paths alone decide where a page ends, so a change to one file makes one new page.
bool ends_a_page(const File& file) {
  return (protocol::checksum(file.path + "..") >> 20U) % 64 == 0;
}

void require(bool holds, const char* problem) {
  if (!holds) throw protocol::Malformed(problem);
}

}  // namespace

const File* Checkpoint::find(std::string_view path) const {
  const auto found = std::partition_point(files.begin(), files.end(),
                                          [&](const File& file) { return file.path < path; });
  return found != files.end() && found->path == path ? &*found : nullptr;
}

bool is_hash(std::string_view text) {
  return text.size() == 40 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string serialize(const Checkpoint& checkpoint,
                      const std::function<std::string(std::string_view)>& keep) {
  Head head{.summary = checkpoint.summary,
            .originals = keep(protocol::encode(checkpoint.originals)),
            .setting = keep(protocol::encode(checkpoint.setting)),
            .applied = keep(protocol::encode(checkpoint.applied))};
  std::string page;
  for (const File& file : checkpoint.files) {
    protocol::put(page, file);
    if (ends_a_page(file) || &file == &checkpoint.files.back())
      head.pages.push_back(keep(std::exchange(page, {})));
  }
  return cat(first_line, protocol::encode(head));
}

Head parse_head(std::string_view bytes) {
  require(bytes.starts_with(first_line), "its format is unknown");
  auto head = protocol::decode<Head>(bytes.substr(first_line.size()));
  require(all_of(head.pages, is_hash) && is_hash(head.originals) && is_hash(head.setting) &&
              is_hash(head.applied),
          "a part has no hash");
  return head;
}

Checkpoint parse(const Head& head,
                 const std::function<std::string(const std::string&)>& read_part) {
  Checkpoint checkpoint{
      .summary = head.summary,
      .originals = protocol::decode<std::vector<Original>>(read_part(head.originals)),
      .setting = protocol::decode<Setting>(read_part(head.setting)),
      .applied = protocol::decode<std::map<std::string, changes::Change>>(read_part(head.applied))};
  for (const std::string& id : head.pages) {
    const std::string page = read_part(id);
    for (std::string_view rest = page; !rest.empty();) {
      auto file = protocol::take<File>(rest);
      require(
          file.path == "/" || protocol::is_plain_path(file.path.substr(file.is_in_copy() ? 0 : 1)),
          "a path is not plain");
      require(file.kind <= File::Kind::link && (file.content.empty() || is_hash(file.content)),
              "a file is of no known kind");
      require(checkpoint.files.empty() || checkpoint.files.back().path < file.path,
              "its files are out of order");
      checkpoint.files.push_back(std::move(file));
    }
  }
  return checkpoint;
}

}  // namespace cordon::checkpoints
