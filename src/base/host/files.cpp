#include "base/host/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <deque>
#include <system_error>

#include "base/host/environment.hpp"
#include "base/host/stop.hpp"
#include "base/model/refusal.hpp"
#include "base/os/beneath.hpp"
#include "base/os/special_files.hpp"
#include "base/text/strings.hpp"

namespace cordon::host {

std::optional<struct stat> status_of(const fs::path& path) {
  struct stat found {};
  if (::stat(path.c_str(), &found) != 0) return std::nullopt;
  return found;
}

std::optional<fs::path> real_path(const fs::path& path) {
  std::array<char, PATH_MAX> resolved;
  if (::realpath(path.c_str(), resolved.data()) == nullptr) return std::nullopt;
  return resolved.data();
}

bool folds_names(const fs::path& folder) {
  // Even where macOS minds case, it takes the ways to write a letter for one.
  return !is_linux() || os::ignores_case(folder);
}

std::string read_file(const fs::path& path, std::size_t limit) {
  const std::string what = cat("cannot read '", path, "'");
  const os::Fd file = os::open_file(path, O_RDONLY, what);
  return os::read_up_to(file.get(), limit, what);
}

std::optional<std::string> read_file_if_readable(const fs::path& path, std::size_t limit) {
  const os::Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  return os::read_up_to(file.get(), limit, cat("cannot read '", path, "'"));
}

void replace_file(const fs::path& path, std::string_view content, mode_t mode) {
  const std::string what = cat("cannot write '", path, "'");
  const std::string draft = cat(path, ".", new_id());
  os::Fd file = os::open_file(draft, O_WRONLY | O_CREAT | O_EXCL, what);
  try {
    os::write_all(file.get(), content, what);
    if (::fchmod(file.get(), mode) != 0) os::throw_errno(what);
    file.reset();  // A file that is open for writing cannot be executed.
    if (::rename(draft.c_str(), path.c_str()) != 0) os::throw_errno(what);
  } catch (const std::system_error&) {
    ::unlink(draft.c_str());
    throw;
  }
}

void ensure_file(const fs::path& path, std::string_view content, mode_t mode) {
  const auto is_current = [&] {
    const auto found = status_of(path);
    return found && (found->st_mode & 0777U) == mode &&
           read_file_if_readable(path, content.size()) == content;
  };
  if (is_current()) return;
  // Replacing a file that another run has just mounted would fail that run, so writers take turns.
  fs::create_directories(path.parent_path());
  const os::Fd lock = lock_file(path.parent_path() / ".lock", {});
  if (!is_current()) replace_file(path, content, mode);
}

fs::path make_private_folder(const fs::path& path) {
  const std::string what = cat("cannot use the folder '", path, "'");
  auto found = status_of(path);
  if (!found) {
    fs::create_directories(path.parent_path());
    if (::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) os::throw_errno(what);
    found = status_of(path);
  }
  struct stat name {};
  if (!found || ::lstat(path.c_str(), &name) != 0) os::throw_errno(what);
  // In a shared folder such as /tmp, somebody else may have put a folder or a link there first.
  if (found->st_uid != ::geteuid() || name.st_uid != ::geteuid() || !S_ISDIR(found->st_mode)) {
    throw std::system_error(EACCES, std::generic_category(), what);
  }
  if ((found->st_mode & 077U) != 0 && ::chmod(path.c_str(), 0700) != 0) os::throw_errno(what);
  if (::access(path.c_str(), W_OK) != 0) os::throw_errno(what);
  return fs::canonical(path);
}

void remove_tree(const fs::path& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (error != std::errc::permission_denied) return;
  // Some package managers leave their folders read-only.
  succeeds([&] {
    os::Beneath tree(path);
    tree.walk("", [&](const std::string& below, bool is_folder) {
      const auto place = tree.locate(below);
      return is_folder && ::fchmodat(place.folder, place.name.c_str(), S_IRWXU, 0) == 0;
    });
  });
  fs::remove_all(path, error);
}

os::Fd lock_file(const fs::path& path, const std::stop_token& stop) {
  const std::string what = cat("cannot lock '", path, "'");
  os::Fd file = os::open_file(path, O_RDWR | O_CREAT, what);
  const StopFd stopped(stop);
  while (::flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) os::throw_errno(what);
    if (os::wait_readable(stopped.get(), os::Clock::now() + std::chrono::milliseconds(10))) {
      throw Interrupted();
    }
  }
  return file;
}

os::Fd unnamed_file() {
  const TemporaryPath name;
  return os::open_file(name.get(), O_RDWR | O_CREAT | O_EXCL, "cannot create a temporary file");
}

TemporaryPath::TemporaryPath()
    : path_(make_private_folder(cache_folder() / "tmp") /
            cat(replace_all(process_token(), ":", "_"), ".", new_id())) {}

std::size_t TemporaryPath::sweep() {
  std::size_t removed = 0;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(cache_folder() / "tmp", ignored)) {
    if (is_dead_process_of_this_user(replace_all(entry.path().stem().native(), "_", ":"))) {
      remove_tree(entry.path());
      ++removed;
    }
  }
  return removed;
}

Route follow_links(const std::filesystem::path& path) {
  constexpr std::size_t most_links = 40;
  Route route;
  std::deque<std::filesystem::path> rest(path.begin(), path.end());
  while (!rest.empty() && route.error == 0) {
    const std::filesystem::path name = std::move(rest.front());
    rest.pop_front();
    if (name.empty() || name == ".") continue;
    route.end = name == ".." ? route.end.parent_path() : route.end / name;
    std::error_code failure;
    const std::filesystem::path target = std::filesystem::read_symlink(route.end, failure);
    if (failure) {
      if (failure.value() != EINVAL) route.error = failure.value();
      continue;
    }
    route.links.push_back(route.end);
    if (route.links.size() > most_links) route.error = ELOOP;
    route.end = route.end.parent_path();
    rest.insert(rest.begin(), target.begin(), target.end());
  }
  return route;
}

void ensure_link(const std::filesystem::path& path, const std::filesystem::path& target) {
  std::filesystem::create_directories(path.parent_path());
  if (::symlink(target.c_str(), path.c_str()) != 0 && errno != EEXIST)
    os::throw_errno("cannot create " + path.native());
}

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
    direct_ = os::open_file(path_, O_WRONLY | O_APPEND | O_NOCTTY, what);
    return;
  }
  folder_ = os::checked(os::open_folder_handle(path_.parent_path()).release(), what);
  if (::faccessat(folder_.get(), ".", W_OK, 0) != 0 ||
      (exists && ::unlinkat(folder_.get(), path_.filename().c_str(), 0) != 0)) {
    direct_ = os::open_file(path_, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, what, 0666);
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
