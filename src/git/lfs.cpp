#include "git/lfs.hpp"

#include "base/host/digest.hpp"
#include "base/host/files.hpp"
#include "base/os/beneath.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "git/command.hpp"

namespace cordon::git {
namespace {

/// Empty if it is no pointer.
std::string digest_in(std::string_view pointer) {
  constexpr std::string_view key = "\noid sha256:";
  const auto at = pointer.find(key);
  if (!pointer.starts_with("version https://git-lfs.") || at == std::string_view::npos) return "";
  const auto digest = pointer.substr(at + key.size(), 64);
  const bool is_hex = digest.find_first_not_of("0123456789abcdef") == std::string_view::npos;
  return digest.size() == 64 && is_hex ? std::string(digest) : "";
}

std::string digest_of(const os::Fd& content) {
  host::Digest digest(host::Digest::Kind::sha256);
  os::read_pieces(content.get(), [&](std::string_view bytes) { digest.add(bytes); });
  return to_hex(digest.finish());
}

fs::path place_of(const Repository& repository, const std::string& digest) {
  return repository.common_dir / "lfs/objects" / digest.substr(0, 2) / digest.substr(2, 2) / digest;
}

}  // namespace

bool points_to(std::string_view pointer, const fs::path& file) {
  const std::string wanted = digest_in(pointer);
  if (wanted.empty() || host::real_path(file) != file) return false;
  const os::Fd content = os::Beneath(file.parent_path()).open_regular(file.filename().native());
  if (!content || !contains(pointer, cat("\nsize ", fs::file_size(file), '\n'))) return false;
  return digest_of(content) == wanted;
}

void add_lfs_object(const Repository& repository, const fs::path& file) {
  const fs::path place =
      place_of(repository,
               digest_of(os::Beneath(file.parent_path()).open_regular(file.filename().native())));
  if (has_entry(place)) return;
  const fs::path draft = cat(place, '.', host::new_id());
  fs::create_directories(place.parent_path());
  fs::copy_file(file, draft);
  fs::permissions(draft, fs::status(repository.common_dir / "HEAD").permissions());
  fs::rename(draft, place);
}

void fill_in_pointers(const Repository& source, const Repository& made,
                      const std::stop_token& stop) {
  os::Beneath tree(made.work_tree);
  const auto list = command(made, {"ls-files", "-z", "--", ":(attr:filter=lfs)"});
  for_each_record(list, stop, [&](std::string_view path) {
    const std::string pointer = tree.read(path, largest_pointer).value_or("");
    const std::string digest = digest_in(pointer);
    if (digest.empty()) return;
    for (const fs::path& file : {place_of(source, digest), source.work_tree / path}) {
      if (!points_to(pointer, file)) continue;
      const fs::perms mode = fs::status(made.work_tree / path).permissions();
      fs::copy_file(file, made.work_tree / path, fs::copy_options::overwrite_existing);
      return fs::permissions(made.work_tree / path, mode);
    }
    if (!digest_in(read_plain(source.work_tree / path, largest_pointer).value_or("")).empty())
      return;
    throw Refusal(Code::invalid_request, cat("Git LFS has not fetched that commit's ", quote(path)),
                  cat("run 'git lfs fetch origin ",
                      trim(read_plain(made.git_dir / "HEAD", 100).value_or("")), "'"));
  });
}

}  // namespace cordon::git
