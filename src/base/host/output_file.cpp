#include "base/host/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/host/environment.hpp"
#include "base/os/special_files.hpp"
#include "base/text/strings.hpp"

namespace cordon::host {

OutputFile::OutputFile(const std::filesystem::path& path) : path_(std::filesystem::absolute(path)) {
  const std::string what = cat("cannot write '", path, "'");
  struct stat found {};
  const bool exists = ::lstat(path_.c_str(), &found) == 0;
  const bool is_stream = is_one_of(path_.parent_path().native(), {"/dev/fd", "/proc/self/fd"}) ||
                         (exists && !S_ISREG(found.st_mode) && !S_ISLNK(found.st_mode));
  // Opened anew, a file would have an offset of its own, and the next writer would write over it.
  if (is_one_of(path_.native(), {"/dev/stdout", "/dev/stderr"})) {
    direct_ = os::duplicate(path_ == "/dev/stdout" ? STDOUT_FILENO : STDERR_FILENO);
    return;
  }
  if (is_stream) {
    direct_ = os::checked(::open(path_.c_str(), O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC), what);
    return;
  }
  folder_ = os::checked(os::open_folder_handle(path_.parent_path()).release(), what);
  if (::faccessat(folder_.get(), ".", W_OK, 0) != 0 ||
      (exists && ::unlinkat(folder_.get(), path_.filename().c_str(), 0) != 0)) {
    direct_ = os::checked(
        ::open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666), what);
  }
}

void OutputFile::write(std::string_view content) const {
  write_pieces([&](const Sink& sink) { sink(content); });
}

void OutputFile::write_pieces(const std::function<void(const Sink&)>& produce) const {
  const std::string what = cat("cannot write '", path_, "'");
  if (direct_)
    return produce([&](std::string_view bytes) { os::write_all(direct_.get(), bytes, what); });
  const std::string draft = ".cordon-" + new_id();
  const os::Fd file = os::checked(
      ::openat(folder_.get(), draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), what);
  try {
    produce([&](std::string_view bytes) { os::write_all(file.get(), bytes, what); });
    if (::renameat(folder_.get(), draft.c_str(), folder_.get(), path_.filename().c_str()) != 0) {
      os::throw_errno(what);
    }
  } catch (const std::exception&) {
    ::unlinkat(folder_.get(), draft.c_str(), 0);
    throw;
  }
}

}  // namespace cordon::host
