#include "background/journal/writer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <system_error>

#include "background/journal/record.hpp"
#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/os/special_files.hpp"
#include "base/text/units.hpp"

namespace cordon::journal {
namespace {

constexpr const char* reserved_name = "exit.part";
constexpr const char* cannot_write = "the journal cannot be written";

}  // namespace

Writer::Writer(const std::string& id, const Meta& meta, Bytes limit) : limit_(limit) {
  host::make_private_folder(host::state_folder());
  folder_ = host::make_private_folder(entries_folder()) / id;
  if (::mkdir(folder_.c_str(), 0700) != 0) os::throw_errno(cannot_write);
  try {
    create(meta);
  } catch (const std::exception&) {
    discard();
    throw;
  }
}

void Writer::create(const Meta& meta) {
  const auto open = [this](const char* name, int flags) {
    return os::checked(::open((folder_ / name).c_str(), flags | O_CLOEXEC, 0600), cannot_write);
  };
  if (::mkfifo((folder_ / names::control).c_str(), 0600) != 0) os::throw_errno(cannot_write);
  control_ = open(names::control, O_RDWR);
  const std::string text = serialize(meta);
  if (meta.kind == Kind::run) {
    streams_ = {open(names::of(Stream::out), O_WRONLY | O_CREAT),
                open(names::of(Stream::err), O_WRONLY | O_CREAT)};
    // A run that fills the disk must still be able to say so.
    reserved_ = open(reserved_name, O_WRONLY | O_CREAT);
    if (!os::reserve_space(reserved_.get(), text.size() + (16U << 10U)))
      os::throw_errno(cannot_write);
  }
  host::replace_file(folder_ / names::meta, text + '\n', 0600);
}

bool Writer::append(Stream stream, std::string_view bytes) {
  if (problem_) return false;
  const std::string_view allowed = bytes.substr(0, limit_.count - written_);
  try {
    os::write_all(streams_.at(static_cast<std::size_t>(stream)).get(), allowed,
                  "its journal cannot be written");
    written_ += allowed.size();
    if (allowed.size() < bytes.size())
      problem_ = "its journal reached the limit of " + format_size(limit_);
  } catch (const std::system_error& error) {
    problem_ = error.what();
  }
  return !problem_;
}

void Writer::write_exit(const Result& result) {
  const std::string text = document::serialize(to_record(result)) + '\n';
  ::lseek(reserved_.get(), 0, SEEK_SET);
  os::write_all(reserved_.get(), text, cannot_write);
  if (::ftruncate(reserved_.get(), static_cast<off_t>(text.size())) != 0)
    os::throw_errno(cannot_write);
}

void Writer::finish(Result result) {
  try {
    write_exit(result);
  } catch (const std::system_error&) {
    result.out = {.dropped = result.out.bytes()};
    result.err = {.dropped = result.err.bytes()};
    write_exit(result);
  }
  // After a crash of the machine, an exit record must not vouch for output that never got to disk.
  for (const os::Fd& stream : streams_) os::flush_to_disk(stream.get());
  os::flush_to_disk(reserved_.get());
  fs::rename(folder_ / reserved_name, folder_ / names::exit);
}

void Writer::discard() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

}  // namespace cordon::journal
