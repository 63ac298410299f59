#include "backend/engine/image_archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <unistd.h>

#include <ctime>

#include "base/os/special_files.hpp"
#include "base/text/strings.hpp"

namespace cordon::backend {

// GNU's format takes names as bytes, whatever the locale.
ImageArchive::ImageArchive()
    : file_(os::memory_file("")), archive_(archive_write_new(), archive_write_free) {
  check(archive_write_set_format_gnutar(archive_.get()) == ARCHIVE_OK &&
        archive_write_open_fd(archive_.get(), file_.get()) == ARCHIVE_OK);
}

void ImageArchive::check(bool succeeded) const {
  if (succeeded) return;
  const char* cause = archive_error_string(archive_.get());
  throw std::runtime_error(cat("cannot pack an image's layer: ", cause != nullptr ? cause : ""));
}

void ImageArchive::add(const std::string& path, unsigned mode, User owner, std::string_view content,
                       const char* target) {
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                       archive_entry_free);
  archive_entry_copy_pathname(entry.get(), path.c_str() + 1);
  archive_entry_set_mode(entry.get(), mode);
  archive_entry_set_uid(entry.get(), owner.uid);
  archive_entry_set_gid(entry.get(), owner.gid);
  archive_entry_set_mtime(entry.get(), std::time(nullptr), 0);
  archive_entry_set_size(entry.get(), std::ssize(content));
  if (target != nullptr) archive_entry_copy_symlink(entry.get(), target);
  check(archive_write_header(archive_.get(), entry.get()) == ARCHIVE_OK);
  if (!content.empty())
    check(archive_write_data(archive_.get(), content.data(), content.size()) ==
          std::ssize(content));
}

void ImageArchive::file(const std::string& path, std::string_view content, unsigned mode) {
  add(path, AE_IFREG | mode, {}, content);
}

void ImageArchive::folder(const std::string& path, unsigned mode, User owner) {
  add(path, AE_IFDIR | mode, owner, {});
}

void ImageArchive::link(const std::string& path, const std::string& target) {
  add(path, AE_IFLNK | 0777U, {}, {}, target.c_str());
}

os::Fd ImageArchive::pack() {
  check(archive_write_close(archive_.get()) == ARCHIVE_OK);
  ::lseek(file_.get(), 0, SEEK_SET);
  return std::move(file_);
}

}  // namespace cordon::backend
